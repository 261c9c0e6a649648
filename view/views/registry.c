#include "view/views/registry.h"

const struct view view_registry[] = {
    {"summary", "Summary", view_summary, "The job, where its time went, and why (default)", NULL},
    {"top-down", "Top-down", view_top_down, "Cost by call path, loop and line", NULL},
    {"bottom-up", "Bottom-up", view_bottom_up, "Each function's cost by its callers", NULL},
    {"flat", "Flat", view_flat, "Each function's cost; its loops and lines with --depth", NULL},
    {"timeline", "Time line", view_timeline, NULL, view_has_timeline},
    {"loops", "Loops", view_loops, "The hot loops, and what one iteration does", view_has_loops},
    {"mpi", "MPI", view_mpi, "MPI by call and call site; with mpi, sizes and peers too",
     view_has_mpi},
    {"io", "I/O", view_io, "With io: calls, bytes and time by file and call path", view_has_io},
    {"memory", "Memory", view_memory, "With MEMLEAK: allocations, leaks and the peak",
     view_has_memory},
    {"roofline", "Roofline", view_roofline, "The hot loops under the node's roofs",
     view_has_roofline},
    {"ranks", "Ranks", view_ranks, "Each rank's cost, clocks, memory and ending", NULL},
    {"threads", "Threads", view_threads, "Each thread's cost and clocks", NULL},
    {"source", NULL, view_source, "The cost of each line of --file", NULL},
    {"spread", NULL, view_spread, NULL, NULL},
    {"about", NULL, view_about, NULL, NULL},
};
const size_t view_count = G_N_ELEMENTS(view_registry);
