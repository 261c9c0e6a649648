/* The adapters that are part of the collector's own library. A static executable has none. */
#pragma once

#include "common/model/adapters.h"

#ifdef STATIC_COLLECTOR
#define BUILTIN_ADAPTERS(X)
#else
#define BUILTIN_ADAPTERS(X) ADAPTER_TABLE(ADAPTER_IGNORE, X)
#endif

#define DECLARE_ADAPTER(start) void start(void);
BUILTIN_ADAPTERS(DECLARE_ADAPTER)
