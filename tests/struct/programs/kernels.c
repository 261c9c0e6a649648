/* Loops whose operations are known. The tests know a line by the word in its comment. */

void triad(double *restrict a, const double *b, const double *c, double scale, long count)
{
    for (long i = 0; i < count; i++) /* @loop */
        a[i] = b[i] + scale * c[i];  /* @body */
}

void quotient(float *restrict a, const float *b, const float *c, long count)
{
    for (long i = 0; i < count; i++) /* @loop */
        a[i] = b[i] / c[i];          /* @body */
}

/* Each iteration needs the one before, so it stays scalar. */
void recurrence(double *restrict a, double value, long count)
{
    for (long i = 0; i < count; i++)     /* @loop */
        a[i] = value = value / a[i] + 1; /* @body */
}

void integers(int *restrict a, const int *b, long count)
{
    for (long i = 0; i < count; i++) /* @loop */
        a[i] += b[i];                /* @body */
}

void product(int n, const float *a, const float *b, float *restrict c)
{
    for (int i = 0; i < n; i++)                              /* @i */
        for (int k = 0; k < n; k++)                          /* @k */
            for (int j = 0; j < n; j++)                      /* @j */
                c[i * n + j] += a[i * n + k] * b[k * n + j]; /* @body */
}
