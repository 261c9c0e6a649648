/* Two versions of one program. In the SECOND all code has moved, `smooth` is inlined and takes
 * 0.35 s less, and `pack` takes 0.5 s more where `exchange` calls it, but not where `output` does.
 */
#include "burn.h"

#ifdef SECOND
#line 100
#define SMOOTH static inline __attribute__((always_inline))
#else
#define SMOOTH APART
#define SECOND 0
#endif

APART void pack(double seconds)
{
    BURN(seconds);
}

SMOOTH void smooth(void)
{
    BURN(SECOND ? 0.1 : 0.45);
}

APART int exchange(void)
{
    pack(SECOND ? 0.7 : 0.2);
    return 1;
}

APART int output(void)
{
    pack(0.2);
    return 1;
}

int main(void)
{
    smooth();
    return exchange() - output();
}
