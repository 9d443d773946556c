#include "control/dialer.h"

#include "base/memory.h"
#include "base/socket.h"
#include "base/strings.h"
#include "base/text.h"

#include <stdlib.h>

#define HEAD_START_SECONDS 0.05
#define RETRY_SECONDS 0.2

enum {
    ROUNDS_MAX = 5 /* a listener that is flooded with connections may drop ours */
};

struct dialer {
    struct event_base *loop;
    const struct job_secret *secret;
    dialer_callback *callback;
    void *arg;
    char *address;
    char *port;
    struct strings hosts;
    struct handshake **attempts; /* by host */
    size_t next;
    unsigned rounds;
    struct event *timer;
};

static int start_connecting(const char *host, const char *port)
{
    struct in6_addr address;
    uint32_t number;
    if (!socket_parse_host(host, &address) || !text_to_number(port, UINT16_MAX, &number))
        return -1;
    return socket_connect(address, (uint16_t)number, NULL);
}

static void stop_attempts(struct dialer *dialer)
{
    for (size_t i = 0; i < dialer->hosts.count; i++) {
        handshake_destroy(dialer->attempts[i]);
        dialer->attempts[i] = NULL;
    }
}

static void on_handshake(void *arg, struct handshake *handshake, struct connection *connection)
{
    struct dialer *dialer = arg;
    if (connection) {
        stop_attempts(dialer);
        event_del(dialer->timer);
        dialer->callback(dialer->arg, connection);
        return;
    }
    for (size_t i = 0; i < dialer->hosts.count; i++) {
        if (dialer->attempts[i] == handshake)
            dialer->attempts[i] = NULL;
    }
    handshake_destroy(handshake);
    if (dialer->next > 0 || !evtimer_pending(dialer->timer, NULL))
        loop_after(dialer->timer, 0);
}

static bool is_trying(const struct dialer *dialer)
{
    for (size_t i = 0; i < dialer->hosts.count; i++) {
        if (dialer->attempts[i])
            return true;
    }
    return false;
}

static void try_next(void *arg)
{
    struct dialer *dialer = arg;
    if (dialer->next < dialer->hosts.count) {
        size_t i = dialer->next++;
        int fd = dialer->attempts[i] ? -1 : start_connecting(dialer->hosts.items[i], dialer->port);
        if (fd >= 0)
            dialer->attempts[i] = handshake_create(dialer->loop, fd, dialer->secret,
                                                   dialer->address, true, on_handshake, dialer);
        loop_after(dialer->timer, fd < 0 ? 0 : HEAD_START_SECONDS);
    } else if (++dialer->rounds < ROUNDS_MAX || is_trying(dialer)) {
        dialer->next = 0;
        loop_after(dialer->timer, RETRY_SECONDS);
    } else {
        dialer->callback(dialer->arg, NULL);
    }
}

struct dialer *dialer_create(struct event_base *loop, const char *address,
                             const struct job_secret *secret, dialer_callback *callback, void *arg)
{
    struct dialer *dialer = memory_zeroed(1, sizeof *dialer);
    *dialer = (struct dialer){.loop = loop, .secret = secret, .callback = callback, .arg = arg};
    dialer->address = text_copy(address);
    struct bytes rest = bytes_of(address);
    dialer->port = text_from_bytes(bytes_split(&rest, ','));
    while (rest.len > 0)
        strings_adopt(&dialer->hosts, text_from_bytes(bytes_split(&rest, ',')));
    dialer->attempts = memory_zeroed(dialer->hosts.count, sizeof *dialer->attempts);
    dialer->timer = loop_timer(loop, try_next, dialer);
    loop_soon(dialer->timer);
    return dialer;
}

void dialer_destroy(struct dialer *dialer)
{
    if (!dialer)
        return;
    stop_attempts(dialer);
    loop_forget(&dialer->timer);
    free(dialer->attempts);
    strings_free(&dialer->hosts);
    free(dialer->port);
    free(dialer->address);
    free(dialer);
}
