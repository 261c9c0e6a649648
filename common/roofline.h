/* roofline.json, which `profile-hpc roofline` adds to a result. docs/roofline.md describes it. */
#pragma once

#define RESULT_ROOFLINE "roofline.json"

/* The names of the three peaks. Every other roof is a bandwidth. */
#define ROOF_SCALAR "scalar peak"
#define ROOF_DOUBLE "vector peak, double"
#define ROOF_SINGLE "vector peak, single"

/* The last bandwidth, whose data are at least so many times a thread's share of any cache. */
#define ROOF_MEMORY "memory bandwidth"
enum { MEMORY_DATA_OVER_CACHE = 8 };
