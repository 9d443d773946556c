#include "base/user_socket.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    RANDOM_BYTES = 8
};

char *user_socket_name(const char *prefix)
{
    struct error ignored;
    char *digits = text_random(RANDOM_BYTES, &ignored);
    char *name = text_format("%s%u-%d-%s", prefix, geteuid(), getpid(), digits ? digits : "");
    free(digits);
    return name;
}

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int give_up(int fd, int error)
{
    close(fd);
    errno = error;
    return -1;
}

static int keep_if_ours(int fd, pid_t *peer)
{
    struct ucred other = {0};
    socklen_t length = sizeof other;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &length) < 0 || other.uid != geteuid())
        return give_up(fd, EACCES);
    *peer = other.pid;
    return fd;
}

int user_socket_listen(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, length) < 0 || listen(fd, SOMAXCONN) < 0))
        return give_up(fd, errno);
    return fd;
}

int user_socket_accept(int listener, pid_t *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return fd < 0 ? -1 : keep_if_ours(fd, peer);
}

int user_socket_connect(const char *name, bool blocks, pid_t *peer)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (blocks ? 0 : SOCK_NONBLOCK), 0);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, length) < 0)
        return give_up(fd, errno);
    return keep_if_ours(fd, peer);
}
