/* Starting another program. */
#pragma once

#include <fcntl.h>

/* execveat, for a program that makes the system call itself. */
int exec_at(int directory, const char *path, char *const *arguments, char *const *environment,
            int flags);
