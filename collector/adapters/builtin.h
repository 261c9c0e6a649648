/* The adapters that are part of the collector's own library, and need no setting. */
#pragma once

/* Each is called once, before the first thread is sampled. A static executable has none. */
#ifdef STATIC_COLLECTOR
#define BUILTIN_ADAPTERS(X)
#else
#define BUILTIN_ADAPTERS(X) X(openmp_start)
#endif

#define DECLARE_ADAPTER(start) void start(void);
BUILTIN_ADAPTERS(DECLARE_ADAPTER)
