/* roofline.json, which `profile-hpc roofline` adds to a result. docs/roofline.md describes it. */
#pragma once

#define RESULT_ROOFLINE "roofline.json"

/* The names of the three peaks. Every other roof is a bandwidth. */
#define ROOF_SCALAR "scalar peak"
#define ROOF_DOUBLE "vector peak, double"
#define ROOF_SINGLE "vector peak, single"

/* The first and the last bandwidth. */
#define ROOF_FIRST_CACHE "L1 bandwidth"
#define ROOF_MEMORY "memory bandwidth"
