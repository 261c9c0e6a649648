/* The random strings that keep other users out of a server. */
#pragma once

enum { SECRET_LENGTH = 32 };

/* Hexadecimal digits from getentropy(). */
void secret_generate(char secret[SECRET_LENGTH + 1]);
