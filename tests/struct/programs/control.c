/* Control flow that is hard to follow. It needs no headers, so that it builds for any processor.
 * The tests know a line by the word in its comment. */
int note(int);
int more(void);
void abort(void) __attribute__((noreturn));
void complain(int) __attribute__((cold));
void a0(void), a1(void), a2(void), a3(void), a4(void), a5(void), a6(void), a7(void);
void b0(void), b1(void), b2(void), b3(void), b4(void), b5(void), b6(void), b7(void);

/* clang-format off */
#define CASES(prefix)                                                                              \
    case 0: prefix##0(); break; case 1: prefix##1(); break; case 2: prefix##2(); break;            \
    case 3: prefix##3(); break; case 4: prefix##4(); break; case 5: prefix##5(); break;            \
    case 6: prefix##6(); break; case 7: prefix##7(); break;

void two_switches(void)
{
    while (more()) /* @first */
        switch (note(0)) {
            CASES(a) /* @cases */
        }
    while (more()) /* @second */
        switch (note(1)) {
            CASES(b) /* @cases */
        }
}

void nested_switches(void)
{
    while (more()) /* @outer */
        switch (note(0)) {
            CASES(a) /* @cases */
        case 8:
            while (more()) /* @inner */
                switch (note(1)) {
                    CASES(b) /* @cases */
                }
        }
}
/* clang-format on */

void computed_goto(const unsigned char *program)
{
    static void *const labels[] = {&&first, &&second, &&stop};
    goto *labels[*program++];
first:
    a0();
    goto *labels[*program++];
second:
    a1(); /* @operation */
    goto *labels[*program++];
stop:
    a2(); /* @after */
}

int tail_calls(int (*next)(int))
{
    while (more()) /* @loop */
        if (note(0))
            return next(1); /* @tail */
    return note(2);         /* @tail */
}

static __attribute__((noinline, noreturn)) void give_up(int why)
{
    note(why);
    abort();
}

void never_returns(void)
{
    if (__builtin_expect(note(0), 0))
        give_up(1); /* @fatal */
    a0();           /* @straight */
    if (note(1))
        abort(); /* @fatal */
    a1();        /* @straight */
}

void cold_part(void)
{
    while (more()) { /* @loop */
        if (note(0))
            complain(1); /* @cold */
        a0();            /* @hot */
    }
}

void irreducible(void)
{
    if (note(0))
        goto middle;
    while (more()) { /* @loop */
        a0();        /* @top */
    middle:
        a1(); /* @middle */
    }
    a2(); /* @after */
}

static inline __attribute__((always_inline)) void leaf(int value)
{
    note(value); /* @note */
}

static inline __attribute__((always_inline)) void row(int count)
{
    for (int j = 0; j < count; j++) /* @columns */
        leaf(j);
}

void inlined_loops(int count)
{
    for (int i = 0; i < count; i++) { /* @rows */
        row(more());
        a0(); /* @between */
    }
    leaf(count);
}
