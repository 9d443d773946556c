/* crypto: libsodium and libmunge, as a module, so that only a job under a scheduler loads them.
 *
 * A job has one secret. Each connection derives a key for each direction from it and from a fresh
 * nonce of each side, and then runs libsodium's secretstream. So nothing that was recorded from
 * one connection means anything on another, or in the other direction. */
#pragma once

#include "base/connection.h"

#include <sys/types.h>

enum {
    SECRET_SIZE = 32,
    NONCE_SIZE = 32,
    MAC_SIZE = 32,
    STREAM_HEADER_SIZE = 24,
};

struct secret {
    char bytes[SECRET_SIZE];
};

struct nonces {
    char of_caller[NONCE_SIZE];
    char of_listener[NONCE_SIZE];
};

struct cipher;

struct crypto_module {
    int (*start)(struct error *err);
    void (*randomise)(char *bytes, size_t size);

    /* A keyed hash of a caller's NONCE and of the ADDRESS of the listener that it means. */
    void (*hello_sign)(const struct secret *secret, const char nonce[NONCE_SIZE],
                       const char *address, char mac[MAC_SIZE]);
    bool (*hello_verify)(const struct secret *secret, const char nonce[NONCE_SIZE],
                         const char *address, const char mac[MAC_SIZE]);

    /* Fills in HEADER, which the other side needs for cipher_accept. */
    struct cipher *(*cipher_create)(const struct secret *secret, const struct nonces *nonces,
                                    bool is_caller, char header[STREAM_HEADER_SIZE]);
    void (*cipher_accept)(struct cipher *cipher, const char header[STREAM_HEADER_SIZE]);
    const struct connection_filter *filter; /* whose state is a cipher */

    /* A credential that only our own user can decode, or NULL if munge is not there to make one.
     * The caller frees it. */
    char *(*munge_wrap)(struct bytes payload, int seconds_valid);

    /* Fails unless our own user made it. */
    int (*munge_unwrap)(const char *credential, struct buffer *payload, struct error *err);
};

extern const struct crypto_module crypto_module;
