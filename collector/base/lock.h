/* A lock that a signal handler may take, because it is only ever held with the sampling signal
 * blocked, by code that waits for nothing of the program's. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct lock {
    atomic_int state;
};

/* Fails if the lock is held for a fork. */
bool lock_take(struct lock *lock);
/* Takes the lock before a fork. fork then waits for malloc's locks, which a thread that our
 * handler has interrupted may hold. To avoid that deadlock, lock_take fails until the release. */
bool lock_take_for_fork(struct lock *lock);
void lock_release(struct lock *lock);
