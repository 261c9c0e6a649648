/* Which options and variables are named like secrets. Needs libc only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum secret_kind {
    SECRET_NONE,
    SECRET_IF_LONG,       /* as in --token-format, where a short value is ordinary */
    SECRET_UNLESS_NUMBER, /* as in --key or --pass, where a small number is ordinary */
    SECRET_ALWAYS,
};

struct secret_name {
    enum secret_kind kind;
    bool is_switch; /* as --no-password is, so the next word is not its value */
};

/* A name is judged by its parts: "db.apiKey" has "db", "api" and "key". */
struct secret_name secret_name_judge(const char *name, size_t length);

bool secret_kind_covers(enum secret_kind kind, const char *value, size_t length);
