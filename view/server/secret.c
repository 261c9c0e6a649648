#include "view/server/secret.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

void secret_generate(char secret[SECRET_LENGTH + 1])
{
    unsigned char bytes[SECRET_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        g_error("the kernel gives no random numbers");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
}
