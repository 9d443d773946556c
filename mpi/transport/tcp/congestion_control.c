#include "mpi/transport/tcp/congestion_control.h"

#include "base/socket.h"
#include "base/text.h"
#include "mpi/util/cvars.h"

#include <netinet/tcp.h>

#ifndef TCP_RTO_MIN_US
#define TCP_RTO_MIN_US 45 /* from Linux 6.15 on */
#endif

enum {
    NAME_SIZE = 16,
    /* A round trip inside a site stays below this, even if a busy CPU holds up the handshake. */
    FAR_MICROSECONDS = 10000,
    /* Linux's own least timeout is 200 ms. It delays an acknowledgement by up to 40. */
    LEAST_TIMEOUT_MICROSECONDS = 50000,
};

static char system_choice[NAME_SIZE + 1];
static const char *own_choice;
static bool is_for_close_peers;

int congestion_control_choose(int listener, struct error *err)
{
    const char *wanted = cvars.tcp_congestion_control;
    if (*wanted) {
        if (socket_set_congestion_control(listener, wanted) < 0) {
            error_from_errno(err, "cannot use the congestion control '%s'", wanted);
            return error_advise(err, "see the sysctl net.ipv4.tcp_allowed_congestion_control");
        }
        own_choice = text_copy(wanted);
        return 0;
    }
    getsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, system_choice, &(socklen_t){NAME_SIZE});
    if (text_after(system_choice, "bbr") && socket_set_congestion_control(listener, "reno") == 0) {
        own_choice = "reno";
        is_for_close_peers = true;
    }
    return 0;
}

const char *congestion_control_for_dial(void)
{
    return own_choice;
}

/* The kernel has timed the handshake. */
static bool leads_far(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_rtt >= FAR_MICROSECONDS;
}

/* When many ranks send to one, a switch may drop the whole end of a message, and only a timeout
 * repairs that. */
static void shorten_timeout(int fd)
{
    int least = 0;
    getsockopt(fd, IPPROTO_TCP, TCP_RTO_MIN_US, &least, &(socklen_t){sizeof least});
    if (least > LEAST_TIMEOUT_MICROSECONDS)
        setsockopt(fd, IPPROTO_TCP, TCP_RTO_MIN_US, &(int){LEAST_TIMEOUT_MICROSECONDS},
                   sizeof(int));
}

void congestion_control_review(int fd)
{
    if (!leads_far(fd))
        shorten_timeout(fd);
    else if (is_for_close_peers)
        socket_set_congestion_control(fd, system_choice);
}
