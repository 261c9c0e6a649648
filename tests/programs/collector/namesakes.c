/* A library's variables that are named as functions of the C library are; -DMAIN is their user. */
#ifdef MAIN
extern double signal;
int fill(void);

int main(void)
{
    signal = 1;
    return fill() == 3 ? 0 : 1;
}
#else
double signal;
int sigset[32];
#ifdef SHIELDED
volatile int accept, connect, send, recv, pause;
#endif

int fill(void)
{
    sigset[1] = 2;
#ifdef SHIELDED
    accept = connect = send = recv = pause = 1;
#endif
    return (int)signal + *(volatile int *)&sigset[1];
}
#endif
