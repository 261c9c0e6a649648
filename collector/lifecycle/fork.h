/* Sampling across fork. */
#pragma once

#include <stdbool.h>

/* False under musl, which lacks the function that fork_follow needs. */
bool fork_can_be_followed(void);

/* From now on, each child of fork is sampled as a process of its own. */
void fork_follow(void);
