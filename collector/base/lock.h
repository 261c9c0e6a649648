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
/* fork goes on to wait for malloc's locks, which a thread in our handler may hold. So from here
 * until the release, other threads give up where they would have waited. */
bool lock_take_for_fork(struct lock *lock);
void lock_release(struct lock *lock);
