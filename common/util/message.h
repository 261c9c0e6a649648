/* Lines for the user. */
#pragma once

/* Writes one "profile-hpc: " line to stderr in one piece, with control characters replaced. */
__attribute__((format(printf, 1, 2))) void message_print(const char *format, ...);
