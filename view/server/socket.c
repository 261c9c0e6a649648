#include "view/server/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "view/server/secret.h"

static int listen_on(const void *address, socklen_t size, const char *name, struct error *error)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)address, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    error_set_errno(error, "cannot listen on %s", name);
    if (fd >= 0)
        close(fd);
    return -1;
}

int socket_listen_loopback(int *port, struct error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    g_autofree char *name = g_strdup_printf("port %d", *port);
    int fd = listen_on(&address, sizeof address, name, error);
    if (fd >= 0 && getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0)
        *port = ntohs(address.sin_port);
    return fd;
}

int socket_listen_unix(const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        error_set(error, ENAMETOOLONG, "%s is too long a name for a socket", path);
        return -1;
    }
    mode_t mask = umask(0177);
    int fd = listen_on(&address, sizeof address, path, error);
    umask(mask);
    return fd;
}

char *socket_random_path(void)
{
    char secret[SECRET_LENGTH + 1];
    secret_generate(secret);
    return g_strdup_printf("/tmp/profile-hpc-view-%.12s", secret);
}
