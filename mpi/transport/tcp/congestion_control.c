#include "mpi/transport/tcp/congestion_control.h"

#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/util/cvars.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum {
    NAME_SIZE = 16,
    /* A longer round trip leaves the site. */
    CLOSE_MICROSECONDS = 2000,
};

static bool has_bbr(int fd)
{
    char name[NAME_SIZE + 1] = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){NAME_SIZE});
    return text_after(name, "bbr");
}

/* The kernel has timed the handshake. */
static bool has_close_peer(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_rtt < CLOSE_MICROSECONDS;
}

static int set_algorithm(int fd, const char *name)
{
    return setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, strlen(name));
}

void congestion_control_choose(int fd)
{
    const char *wanted = cvars.tcp_congestion_control;
    if (*wanted && set_algorithm(fd, wanted) < 0)
        error_fatal("cannot use the congestion control '%s': %s; see the sysctl "
                    "net.ipv4.tcp_allowed_congestion_control",
                    wanted, strerror(errno));
    if (!*wanted && has_bbr(fd) && has_close_peer(fd))
        set_algorithm(fd, "reno");
}
