/* Gets the server's address to the user's browser. */
#pragma once

#include <stdbool.h>

/* Whether this machine has the user's desktop, and was not reached through SSH. */
bool browser_is_available(void);

/* Prints the page's address. With a `ticket` (see http.h), it also starts a browser. */
void browser_show_address(int port, const char *token, const char *ticket);
