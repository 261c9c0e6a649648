// Vector loops that hold nothing but an inlined call. The tests know a line by the word in its
// comment.
template <typename Body> static inline void each(Body body)
{
    for (int i = 0; i < 1024; i++) // @each
        body(i);
}

static inline void bump(double &value)
{
    value += 1; // @bump
}

void lambda(double *__restrict a, const double *b)
{
    each([=](int i) {
        a[i] += b[i]; // @sum
    });
}

void call(double *a)
{
    for (int i = 0; i < 1024; i++) // @loop
        bump(a[i]);
}
