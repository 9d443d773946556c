#include "process/loopback.h"

#include "base/socket.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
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

int loopback_listen(uint16_t *port, struct error *err)
{
    int fd = socket_listen(HOST_LOOPBACK, (struct port_range){0}, port);
    return fd < 0 ? error_from_errno(err, "cannot listen on 127.0.0.1") : fd;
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

/* Returns 0, or the errno with which to refuse the connection. */
static int check_owner(int fd)
{
    struct sockaddr_in peer = {0};
    struct sockaddr_in own = {0};
    socklen_t size = sizeof peer;
    if (getpeername(fd, (struct sockaddr *)&peer, &size) < 0 ||
        getsockname(fd, (struct sockaddr *)&own, &size) < 0)
        return EACCES;
    return is_ours(&peer, &own) ? 0 : reason_to_refuse(ntohs(own.sin_port));
}

int loopback_accept(int listener, enum admission admission)
{
    int fd = socket_accept(listener);
    int refusal = fd < 0 ? 0 : check_owner(fd);
    if (!refusal || (refusal == ENOTSUP && admission == ADMIT_UNLESS_FOREIGN))
        return fd;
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
    int fd = socket_connect(HOST_LOOPBACK, port, NULL);
    return fd < 0 ? error_from_errno(err, "cannot connect to port %u", port) : fd;
}
