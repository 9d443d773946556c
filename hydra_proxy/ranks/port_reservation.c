#include "hydra_proxy/ranks/port_reservation.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

static int take_lock(int fd, uint16_t port)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "volley-port.%u", port);
    return bind(fd, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/* The kernel picks one if PORT is 0. */
static int reserve(struct port_reservation *reservation, uint16_t port)
{
    int fd = socket_bind(in6addr_any, &port);
    if (fd < 0)
        return -1;
    /* Only now for a port of the kernel's choice, which might otherwise be one that is shared. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    int lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (lock >= 0 && take_lock(lock, port) == 0) {
        *reservation = (struct port_reservation){port, fd, lock};
        return 0;
    }
    int cause = errno;
    close(fd);
    if (lock >= 0)
        close(lock);
    errno = cause;
    return -1;
}

/* From the top, since mpiexec, the proxies and MPI ranks take theirs from the bottom, and would
 * listen on a reserved one. */
int port_reservation_make(struct port_reservation *reservation, struct port_range range)
{
    for (uint32_t port = range.highest;; port--) {
        if (reserve(reservation, (uint16_t)port) == 0)
            return 0;
        if (port == range.lowest || errno != EADDRINUSE)
            return -1;
    }
}

void port_reservation_free(struct port_reservation *reservation)
{
    if (!reservation->port)
        return;
    close(reservation->socket);
    close(reservation->lock);
    reservation->port = 0;
}
