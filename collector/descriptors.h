/* Opening files inside the program, where it cannot notice.
 *
 * A descriptor of ours, however short-lived, could take the number that another thread expects from
 * its next open or dup; and closing it would drop the process's POSIX locks on that file. */
#pragma once

/* Calls the function in a short-lived thread that has a table of descriptors of its own, and waits
 * for it. The function may use 4 KiB of stack, and sees the caller's thread-local variables. Where
 * no such thread can be had, it is called directly. Safe in a signal handler. */
void descriptors_call_privately(void (*function)(void *), void *argument);

/* The same, but called directly if there is no other thread that could notice. */
void descriptors_call_unseen(void (*function)(void *), void *argument);
