/* handshake: turns a TCP connection into one whose other end is known to have the job's secret.
 *
 *     caller:    hello (magic, nonce, MAC)
 *     listener:  nonce, stream header, encrypted proof
 *     caller:    stream header, encrypted proof
 *
 * Everything after that is encrypted too. The caller proves itself last, so of several connections
 * that it makes at once, the listener accepts only the one that it goes on with.
 *
 * The MAC needs the secret, so an outsider gets no answer. It also covers the listener's address,
 * since an address that every node has, such as a container bridge's, can lead to another node. */
#pragma once

#include "control/crypto/crypto.h"

/* What all of a job's connections share. */
struct job_secret {
    const struct crypto_module *crypto;
    struct secret key;
};

struct handshake;

/* CONNECTION is NULL if the handshake failed. Otherwise the callee takes it over, and must give it
 * a callback with connection_adopt. It may destroy the handshake. */
typedef void handshake_callback(void *arg, struct handshake *handshake,
                                struct connection *connection);

/* Takes over FD, which may still be connecting. Borrows SECRET, and the listener's ADDRESS as
 * listener.h gives it. It has no deadline. */
struct handshake *handshake_create(struct event_base *loop, int fd, const struct job_secret *secret,
                                   const char *address, bool is_caller,
                                   handshake_callback *callback, void *arg);
void handshake_destroy(struct handshake *handshake);

/* In a listener: whether the caller has yet to send a valid hello. */
bool handshake_awaits_hello(const struct handshake *handshake);
