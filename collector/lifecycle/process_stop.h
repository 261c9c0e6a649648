/* The end of sampling in a process: at its exit, before exec, or because we must step aside. */
#pragma once

/* Brings the arena up to date, because the program exits or execs. Signals must be blocked. */
void process_flush(void);

/* For on_exit. */
void process_end(int status, void *data);

/* Ends all sampling in this process, and tells the user why. The note must be a constant. */
void process_step_aside(const char *note);
/* The same before a seccomp filter, which the programs that this one starts will inherit. */
void process_step_aside_for_filter(void);

/* The collector in a later program then finds no arena, and does nothing. */
void process_hide_arena_from_children(void);
