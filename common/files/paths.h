/* Paths as users type them, and as messages show them. The caller frees what is returned. */
#pragma once

/* A result directory's path in a form that ends with its name, whatever was typed. */
char *path_with_name(const char *typed);

/* For a message: without the working directory before it. */
char *path_for_message(const char *path);
/* The same as one word for a shell, in quotes only if it needs them. */
char *path_for_shell(const char *path);
