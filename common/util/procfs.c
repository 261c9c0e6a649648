#include "common/util/procfs.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/util/system.h"

static bool read_stat(const char *path, struct procfs_stat *stat)
{
    enum { PARENT_FIELD = 4, START_FIELD = 22 };
    char text[1024];
    system_read_text(path, text, sizeof text);
    /* The name is in parentheses, and can hold any character. */
    const char *name = strchr(text, '('), *field = strrchr(text, ')');
    if (!name || field <= name || !field[1])
        return false;
    *stat = (struct procfs_stat){.state = field[2]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(field - name - 1), name + 1);
    for (int number = 3; number <= START_FIELD && (field = strchr(field + 1, ' ')); number++) {
        if (number == PARENT_FIELD)
            stat->parent = (pid_t)strtol(field, NULL, 10);
        if (number == START_FIELD)
            stat->start = strtoull(field, NULL, 10);
    }
    return true;
}

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat)
{
    char path[64];
    return read_stat(TEXT_FORMAT(path, "/proc/%d/stat", pid), stat);
}

char *procfs_variable(pid_t pid, const char *name)
{
    char path[64];
    FILE *file = fopen(TEXT_FORMAT(path, "/proc/%d/environ", pid), "re");
    if (!file)
        return NULL;
    AUTO_FREE char *entry = NULL;
    size_t size = 0, length = strlen(name);
    bool is_found = false;
    while (!is_found && getdelim(&entry, &size, 0, file) > 0)
        is_found = strncmp(entry, name, length) == 0 && entry[length] == '=';
    fclose(file);
    return strdup(is_found ? entry + length + 1 : "");
}

uint64_t procfs_pending_signals(pid_t pid)
{
    static const char LABEL[] = "\nShdPnd:";
    static char status[1 << 16]; /* the list of groups comes first, and can be long */
    char path[64];
    system_read_text(TEXT_FORMAT(path, "/proc/%d/status", pid), status, sizeof status);
    const char *line = strstr(status, LABEL);
    return line ? strtoull(line + strlen(LABEL), NULL, 16) : 0;
}

bool procfs_is_stopped(pid_t pid)
{
    if (procfs_has_signal(procfs_pending_signals(pid), SIGSTOP))
        return true;
    char path[64];
    struct procfs_stat stat;
    AUTO_DIR *threads = opendir(TEXT_FORMAT(path, "/proc/%d/task", pid));
    for (const char *thread; (thread = system_next_entry(threads));)
        if (read_stat(TEXT_FORMAT(path, "/proc/%d/task/%s/stat", pid, thread), &stat) &&
            (stat.state == 'T' || stat.state == 't'))
            return true;
    return false;
}
