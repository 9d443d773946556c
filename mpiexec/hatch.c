#include "mpiexec/hatch.h"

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
    VISITORS_MAX = 16,
    RANDOM_BYTES = 8,
};

struct visitor {
    struct hatch *hatch;
    struct event *readable; /* NULL if the place is free */
    bool has_asked;
};

struct hatch {
    struct event_base *loop;
    loop_callback *asked;
    void *arg;
    struct event *opening;
    struct event *knocked;
    struct visitor visitors[VISITORS_MAX];
    size_t next_evicted;
};

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

int hatch_bind(int fd, const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    return bind(fd, (struct sockaddr *)&address, length);
}

int hatch_connect(int fd, const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    return connect(fd, (struct sockaddr *)&address, length);
}

bool hatch_leads_to_us(int fd, pid_t *pid)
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

static void dismiss(struct visitor *visitor)
{
    close_socket(&visitor->readable);
    visitor->has_asked = false;
}

static void on_visitor(void *arg)
{
    struct visitor *visitor = arg;
    char byte;
    if (read(event_get_fd(visitor->readable), &byte, 1) != 1 || visitor->has_asked) {
        dismiss(visitor);
        return;
    }
    visitor->has_asked = true;
    visitor->hatch->asked(visitor->hatch->arg);
}

/* A free place, or else that of a visitor who has said nothing. NULL if all have asked. */
static struct visitor *make_room(struct hatch *hatch)
{
    for (size_t i = 0; i < VISITORS_MAX; i++) {
        if (!hatch->visitors[i].readable)
            return &hatch->visitors[i];
    }
    for (size_t i = 0; i < VISITORS_MAX; i++) {
        struct visitor *visitor = &hatch->visitors[hatch->next_evicted++ % VISITORS_MAX];
        if (!visitor->has_asked) {
            dismiss(visitor);
            return visitor;
        }
    }
    return NULL;
}

static void on_knock(void *arg)
{
    struct hatch *hatch = arg;
    int fd = accept4(event_get_fd(hatch->knocked), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        close_socket(&hatch->knocked);
        loop_after(hatch->opening, RETRY_SECONDS);
    }
    if (fd < 0)
        return;
    pid_t pid;
    struct visitor *visitor = hatch_leads_to_us(fd, &pid) ? make_room(hatch) : NULL;
    if (visitor)
        *visitor = (struct visitor){hatch, loop_watch(hatch->loop, fd, on_visitor, visitor), false};
    else
        close(fd);
}

/* If this fails, the job runs as well without. */
static void open_hatch(void *arg)
{
    struct hatch *hatch = arg;
    struct error ignored;
    char *digits = text_random(RANDOM_BYTES, &ignored);
    char *name = text_format(HATCH_PREFIX "%u-%d-%s", geteuid(), getpid(), digits ? digits : "");
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && hatch_bind(fd, name) == 0 && listen(fd, SOMAXCONN) == 0)
        hatch->knocked = loop_watch(hatch->loop, fd, on_knock, hatch);
    else if (fd >= 0)
        close(fd);
    free(name);
    free(digits);
}

struct hatch *hatch_create(struct event_base *loop, loop_callback *asked, void *arg)
{
    struct hatch *hatch = memory_zeroed(1, sizeof *hatch);
    *hatch = (struct hatch){.loop = loop, .asked = asked, .arg = arg};
    hatch->opening = loop_timer(loop, open_hatch, hatch);
    loop_after(hatch->opening, OPENING_DELAY_SECONDS);
    return hatch;
}

void hatch_destroy(struct hatch *hatch)
{
    if (!hatch)
        return;
    for (size_t i = 0; i < VISITORS_MAX; i++)
        dismiss(&hatch->visitors[i]);
    close_socket(&hatch->knocked);
    loop_forget(&hatch->opening);
    free(hatch);
}

/* A report is one screen, which a new socket has room for. */
void hatch_answer(struct hatch *hatch, struct bytes report)
{
    for (struct visitor *one = hatch->visitors; one < hatch->visitors + VISITORS_MAX; one++) {
        if (one->has_asked) {
            send(event_get_fd(one->readable), report.data, report.len, MSG_NOSIGNAL);
            dismiss(one);
        }
    }
}
