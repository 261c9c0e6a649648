/* An invented runtime with an interpreter and a device, for toy_adapter.c to wrap. */
void toy_interpret(const char *function, int line, void (*body)(void));
void toy_launch(const char *kernel, long bytes);
void toy_release(void);
void toy_synchronize(void);

static volatile int calls;

void toy_interpret(const char *function, int line, void (*body)(void))
{
    body();
    calls++;
}

void toy_launch(const char *kernel, long bytes)
{
    calls++;
}

void toy_release(void)
{
    calls += 2;
}

void toy_synchronize(void)
{
    calls += 3;
}
