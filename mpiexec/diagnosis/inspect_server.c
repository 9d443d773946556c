#include "mpiexec/diagnosis/inspect_server.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define OPENING_DELAY_SECONDS 0.1
#define RETRY_SECONDS 1.0

enum {
    CLIENTS_MAX = 16,
    RANDOM_BYTES = 8,
};

struct inspect_client {
    struct inspect_server *server;
    struct event *readable; /* NULL if this entry is free */
    bool has_asked;
};

struct inspect_server {
    struct event_base *loop;
    loop_callback *asked;
    void *arg;
    struct event *opening;
    struct event *listening;
    struct inspect_client clients[CLIENTS_MAX];
    size_t next_evicted;
};

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

int inspect_server_bind(int fd, const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    return bind(fd, (struct sockaddr *)&address, length);
}

int inspect_server_connect(int fd, const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    return connect(fd, (struct sockaddr *)&address, length);
}

bool inspect_server_peer_is_ours(int fd, pid_t *pid)
{
    struct ucred peer = {0};
    socklen_t length = sizeof peer;
    bool known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0;
    *pid = peer.pid;
    return known && peer.uid == geteuid();
}

static void close_socket(struct event **event)
{
    int fd = *event ? event_get_fd(*event) : -1;
    loop_forget(event);
    if (fd >= 0)
        close(fd);
}

static void close_client(struct inspect_client *client)
{
    close_socket(&client->readable);
    client->has_asked = false;
}

static void on_request(void *arg)
{
    struct inspect_client *client = arg;
    char byte;
    if (read(event_get_fd(client->readable), &byte, 1) != 1 || client->has_asked) {
        close_client(client);
        return;
    }
    client->has_asked = true;
    client->server->asked(client->server->arg);
}

/* A free entry, or else that of a client who has said nothing. NULL if all have asked. */
static struct inspect_client *make_room(struct inspect_server *server)
{
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        if (!server->clients[i].readable)
            return &server->clients[i];
    }
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        struct inspect_client *client = &server->clients[server->next_evicted++ % CLIENTS_MAX];
        if (!client->has_asked) {
            close_client(client);
            return client;
        }
    }
    return NULL;
}

static void on_connection(void *arg)
{
    struct inspect_server *server = arg;
    int fd = accept4(event_get_fd(server->listening), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        close_socket(&server->listening);
        loop_after(server->opening, RETRY_SECONDS);
    }
    if (fd < 0)
        return;
    pid_t pid;
    struct inspect_client *client =
        inspect_server_peer_is_ours(fd, &pid) ? make_room(server) : NULL;
    if (client)
        *client = (struct inspect_client){server, loop_watch(server->loop, fd, on_request, client),
                                          false};
    else
        close(fd);
}

/* If this fails, the job runs as well without. */
static void start_listening(void *arg)
{
    struct inspect_server *server = arg;
    struct error ignored;
    char *digits = text_random(RANDOM_BYTES, &ignored);
    char *name =
        text_format(INSPECT_SERVER_PREFIX "%u-%d-%s", geteuid(), getpid(), digits ? digits : "");
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && inspect_server_bind(fd, name) == 0 && listen(fd, SOMAXCONN) == 0)
        server->listening = loop_watch(server->loop, fd, on_connection, server);
    else if (fd >= 0)
        close(fd);
    free(name);
    free(digits);
}

struct inspect_server *inspect_server_create(struct event_base *loop, loop_callback *asked,
                                             void *arg)
{
    struct inspect_server *server = memory_zeroed(1, sizeof *server);
    *server = (struct inspect_server){.loop = loop, .asked = asked, .arg = arg};
    server->opening = loop_timer(loop, start_listening, server);
    loop_after(server->opening, OPENING_DELAY_SECONDS);
    return server;
}

void inspect_server_destroy(struct inspect_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < CLIENTS_MAX; i++)
        close_client(&server->clients[i]);
    close_socket(&server->listening);
    loop_forget(&server->opening);
    free(server);
}

/* A report is one screen, which a new socket has room for. */
void inspect_server_answer(struct inspect_server *server, struct bytes report)
{
    for (struct inspect_client *one = server->clients; one < server->clients + CLIENTS_MAX; one++) {
        if (one->has_asked) {
            send(event_get_fd(one->readable), report.data, report.len, MSG_NOSIGNAL);
            close_client(one);
        }
    }
}
