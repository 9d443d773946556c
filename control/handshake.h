/* handshake: turns a TCP connection into one whose other end is known to have the job's secret.
 *
 *     caller:    magic, nonce, knock
 *     listener:  nonce, stream header, sealed proof
 *     caller:    stream header, sealed proof
 *
 * Everything after that is sealed too. The caller proves itself last, so of several connections
 * that it makes at once, the listener accepts only the one that it goes on with.
 *
 * The knock needs the secret, so a stranger gets no answer. It also names the listener, since an
 * address that every node has, such as a container bridge's, can lead to another one of the job. */
#pragma once

#include "control/crypto/crypto.h"

/* What all of a job's connections share. */
struct job_secret {
    const struct crypto_module *crypto;
    struct secret secret;
};

struct handshake;

/* CONNECTION is NULL if the handshake failed. Otherwise the callee takes it over, and must give it
 * a callback with connection_adopt. It may destroy the handshake. */
typedef void handshake_callback(void *arg, struct handshake *handshake,
                                struct connection *connection);

/* Takes over FD, which may still be connecting. Borrows TRUST, and the listener's ADDRESS as
 * listener.h gives it. It has no deadline. */
struct handshake *handshake_create(struct event_base *loop, int fd, const struct job_secret *trust,
                                   const char *address, bool is_caller,
                                   handshake_callback *callback, void *arg);
void handshake_destroy(struct handshake *handshake);

/* In a listener: whether the caller has yet to knock. */
bool handshake_is_stranger(const struct handshake *handshake);
