#include "mpiexec/diagnosis/inspect_server.h"

#include "base/memory.h"
#include "base/user_socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define OPENING_DELAY_SECONDS 0.1
#define RETRY_SECONDS 1.0

enum {
    CLIENTS_MAX = 16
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
    pid_t pid;
    int fd = user_socket_accept(event_get_fd(server->listening), &pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        close_socket(&server->listening);
        loop_after(server->opening, RETRY_SECONDS);
    }
    if (fd < 0)
        return;
    struct inspect_client *client = make_room(server);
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
    char *name = user_socket_name(INSPECT_SERVER_PREFIX);
    int fd = user_socket_listen(name);
    if (fd >= 0)
        server->listening = loop_watch(server->loop, fd, on_connection, server);
    free(name);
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
