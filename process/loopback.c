#include "process/loopback.h"

#include "process/descriptors.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in address_of(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

/* Whether the socket at FROM, connected to TO or else listening, belongs to our user. */
static bool is_ours(const struct sockaddr_in *from, const struct sockaddr_in *to)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } query = {
        .header = {.nlmsg_len = sizeof query,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP, .idiag_states = ~0U},
    };
    query.body.id = (struct inet_diag_sockid){
        .idiag_sport = from->sin_port,
        .idiag_dport = to->sin_port,
        .idiag_src = {from->sin_addr.s_addr},
        .idiag_dst = {to->sin_addr.s_addr},
        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;

    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool answered = send(fd, &query, sizeof query, 0) > 0 &&
                    recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    /* A socket that its owner has closed has no inode, and is reported as root's. */
    return answered && answer.body.idiag_inode != 0 && answer.body.idiag_uid == geteuid() &&
           answer.body.id.idiag_dport == to->sin_port;
}

static int without_delay(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static int give_up(int fd)
{
    if (fd >= 0)
        close(fd);
    return -1;
}

int loopback_listen(uint16_t *port, struct error *err)
{
    struct sockaddr_in address = address_of(0);
    socklen_t size = sizeof address;
    int fd =
        descriptors_above_stdio(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        error_from_errno(err, "cannot listen on 127.0.0.1");
        return give_up(fd);
    }
    *port = ntohs(address.sin_port);
    return fd;
}

static bool is_our_listener(uint16_t port)
{
    struct sockaddr_in address = address_of(port);
    struct sockaddr_in nobody = address_of(0);
    return is_ours(&address, &nobody);
}

/* A kernel without the diagnostics can answer as it does for a socket that has gone. So it is asked
 * about one that is there: our own listener. */
static int reason_to_refuse(uint16_t own_port)
{
    errno = 0;
    if (is_our_listener(own_port))
        return EACCES;
    return errno == EMFILE || errno == ENFILE ? errno : ENOTSUP;
}

int loopback_accept(int listener, enum admission admission)
{
    struct sockaddr_in peer = {0};
    struct sockaddr_in own = {0};
    socklen_t size = sizeof peer;
    int fd = descriptors_above_stdio(
        accept4(listener, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd < 0 || getsockname(listener, (struct sockaddr *)&own, &size) < 0)
        return give_up(fd);
    if (is_ours(&peer, &own))
        return without_delay(fd);
    int refusal = reason_to_refuse(ntohs(own.sin_port));
    if (refusal == ENOTSUP && admission == ADMIT_UNLESS_FOREIGN)
        return without_delay(fd);
    close(fd);
    errno = refusal;
    return -1;
}

int loopback_connect(uint16_t port, struct error *err)
{
    if (!is_our_listener(port))
        return error_set(err, "no process of ours listens on port %u, or " LOOPBACK_OWNER_UNKNOWN,
                         port);
    return loopback_connect_unchecked(port, err);
}

int loopback_connect_unchecked(uint16_t port, struct error *err)
{
    struct sockaddr_in address = address_of(port);
    int fd =
        descriptors_above_stdio(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0 ||
        (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno != EINPROGRESS)) {
        error_from_errno(err, "cannot connect to port %u", port);
        return give_up(fd);
    }
    return without_delay(fd);
}
