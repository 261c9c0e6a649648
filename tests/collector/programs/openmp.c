/* OpenMP constructs with known costs, for a team of three. */
#include "cases.h"

#include <omp.h>

FRAME void work(double seconds)
{
    spin(seconds);
}

FRAME void opens_a_region(double seconds)
{
#pragma omp parallel num_threads(3)
    {
        work(seconds);
        AFTER_CALL();
    }
    AFTER_CALL();
}

FRAME void first_caller(void)
{
    opens_a_region(0.0005);
    AFTER_CALL();
}

FRAME void second_caller(void)
{
    opens_a_region(0.0015);
    AFTER_CALL();
}

CASE(two_callers)
{
    for (int i = 0; i < 100; i++) {
        first_caller();
        second_caller();
    }
}

FRAME void serial_section(void)
{
    for (double until = wall_time() + 0.5; wall_time() < until;)
        spin(0.001);
}

FRAME void unbalanced(void)
{
#pragma omp parallel num_threads(3)
    {
        usleep(omp_get_thread_num() == 1 ? 300000 : 0);
#pragma omp barrier
        usleep(omp_get_thread_num() == 2 ? 200000 : 0);
    }
    AFTER_CALL();
}

CASE(waits)
{
    opens_a_region(0.001);
    serial_section();
    unbalanced();
}

CASE(nested)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        opens_a_region(0.05);
        AFTER_CALL();
    }
}

CASE(tasks)
{
#pragma omp parallel num_threads(3)
#pragma omp single nowait
    for (int i = 0; i < 30; i++) {
#pragma omp task
        {
            work(0.01);
            AFTER_CALL();
        }
    }
}

#define TEN(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define FORTY(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)
#define DECLARE(n) volatile int shared_##n = n;
#define ADD(n) +shared_##n // NOLINT(bugprone-macro-parentheses)

CASE(results)
{
    FORTY(DECLARE)
    long many = 0, some = 0, looped = 0, sections = 0, reduced = 0;
#pragma omp parallel num_threads(3) reduction(+ : many)
    many += FORTY(ADD);
#pragma omp parallel num_threads(3) reduction(+ : some)
    some += TEN(ADD, 1);
#pragma omp parallel for schedule(dynamic, 7) num_threads(3)
    for (int i = 3; i < 1000; i += 2) {
#pragma omp atomic
        looped += i;
    }
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        sections = 1;
    }
#pragma omp parallel num_threads(3) reduction(task, + : reduced)
#pragma omp task in_reduction(+ : reduced)
    reduced++;
    printf("%ld %ld %ld %ld %ld\n", many, some, looped, sections, reduced);
}
