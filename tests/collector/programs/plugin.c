/* A library to load and unload. -DWORK names its function, -DSTATIC_TLS gives it so many bytes. */
#ifndef WORK
#define WORK plugin_work
#endif

static __thread int touches;

int touch_tls(void)
{
    return ++touches;
}

#ifdef STATIC_TLS
__attribute__((tls_model("initial-exec"))) __thread char reserved[STATIC_TLS];

char *reserved_tls(void)
{
    return reserved;
}
#endif

void WORK(void)
{
    for (volatile int i = 0; i < 200000; i++)
        continue;
}
