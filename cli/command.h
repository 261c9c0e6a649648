/* Commands. Each has one file, which declares it with COMMAND. */
#pragma once

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;               /* NULL hides a command that only profile-hpc itself runs */
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
};

#define COMMAND(name, function, summary)                                                           \
    static const struct command command_##function = {name, summary, function};                    \
    __attribute__((used,                                                                           \
                   section("commands"))) static const struct command *const entry_##function =     \
        &command_##function

/* The commands of this executable. The linker gathers them and makes these symbols. */
extern const struct command *const commands_begin[] __asm__("__start_commands");
extern const struct command *const commands_end[] __asm__("__stop_commands");

/* NULL if this executable has no such command. */
const struct command *command_find(const char *name);

/* Prints the commands of this executable, for `profile-hpc --help`. */
void command_list(void);
