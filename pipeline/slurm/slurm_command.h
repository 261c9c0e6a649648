/* Runs Slurm's commands. Every wait for one has a timeout. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

enum { SLURM_COMMAND_TIMEOUT = 60 }; /* in seconds */

struct slurm_command;

/* The command gets the environment of HELPER_SLURM, and SIGTERM if this process dies. */
struct slurm_command *slurm_command_start(const char *const *argv, struct error *error);

/* Waits up to `timeout` seconds. Returns whether the command has ended or written `marker`. */
bool slurm_command_poll(struct slurm_command *command, const char *marker, int timeout);

/* Waits until the command has written `marker` to stderr. If it ends first or takes more than
 * `timeout` seconds, fails with the first line of its error message, or with the timeout. */
bool slurm_command_await(struct slurm_command *command, const char *marker, int timeout,
                         struct error *error);

/* Lets the command end within `timeout` seconds, kills it if it does not, and frees it. Returns
 * its output if it has succeeded. */
char *slurm_command_end(struct slurm_command *command, int timeout, struct error *error);

/* Starts a command and ends it. */
char *slurm_command_run(const char *const *argv, int timeout, struct error *error);
