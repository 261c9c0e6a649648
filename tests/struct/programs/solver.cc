// One program to build in many ways. The tests know a line by the word in its comment.
#include <cstdio>
#include <cstdlib>

#define INLINE inline __attribute__((always_inline))
#define APART __attribute__((noinline))

namespace physics
{
template <typename Real> struct Grid {
    Real cells[64];

    INLINE void relax(int count)
    {
        for (int i = 0; i < count; i++)       // @cells
            cells[i % 64] += Real(drand48()); // @update
    }
};

namespace
{
struct Timer {
    INLINE void tick() const
    {
        srand48(1); // @tick
    }
};
} // namespace

APART double solve(int steps)
{
    static Grid<double> grid;
    for (int step = 0; step < steps; step++) { // @steps
        grid.relax(rand() % 100);
        Timer().tick();
    }
    return grid.cells[0];
}
} // namespace physics

// "a" is also the mangling of signed char.
extern "C" APART void a(int count)
{
#pragma omp parallel num_threads(2)
    for (int i = 0; i < count; i++) // @shared
        lrand48();                  // @draw
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 1;
    a(steps);
    printf("%g\n", physics::solve(steps));
}
