#include <sched.h>

__attribute__((noinline)) static void be_polite(void)
{
    for (int i = 0; i < 1000; i++)
        sched_yield();
}

int main(void)
{
    be_polite();
    return 0;
}
