#include "collector/base/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FREE, HELD, AWAITED, FORKING };

static void wake_all(struct lock *lock)
{
    syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool lock_take(struct lock *lock)
{
    for (;;) {
        int state = FREE;
        if (atomic_compare_exchange_strong(&lock->state, &state, HELD))
            return true;
        if (state == FORKING)
            return false;
        if (state == AWAITED || atomic_compare_exchange_strong(&lock->state, &state, AWAITED))
            syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
    }
}

bool lock_take_for_fork(struct lock *lock)
{
    if (!lock_take(lock))
        return false;
    if (atomic_exchange(&lock->state, FORKING) == AWAITED)
        wake_all(lock);
    return true;
}

void lock_release(struct lock *lock)
{
    if (atomic_exchange(&lock->state, FREE) == AWAITED)
        wake_all(lock);
}
