#include "control/crypto/crypto.h"

#include "base/memory.h"
#include "base/pack.h"
#include "control/crypto/munge_credential.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    RECORD_MAX = 64 << 10,
    OVERHEAD = crypto_secretstream_xchacha20poly1305_ABYTES,
    KEY_SIZE = crypto_secretstream_xchacha20poly1305_KEYBYTES,
};

_Static_assert(STREAM_HEADER_SIZE == crypto_secretstream_xchacha20poly1305_HEADERBYTES, "header");

/* A record is a 32-bit length and that many bytes of secretstream. */
struct cipher {
    crypto_secretstream_xchacha20poly1305_state out;
    crypto_secretstream_xchacha20poly1305_state in;
    unsigned char in_key[KEY_SIZE];
};

static int start(struct error *err)
{
    return sodium_init() < 0 ? error_set(err, "libsodium cannot start") : 0;
}

static void randomise(char *bytes, size_t size)
{
    randombytes_buf(bytes, size);
}

/* BLAKE2b mixes in the size of its output, so this says nothing about a connection's keys. */
static void hello_sign(const struct secret *secret, const char nonce[NONCE_SIZE],
                       const char *address, char mac[MAC_SIZE])
{
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, (const unsigned char *)secret->bytes, SECRET_SIZE, MAC_SIZE);
    crypto_generichash_update(&hash, (const unsigned char *)nonce, NONCE_SIZE);
    crypto_generichash_update(&hash, (const unsigned char *)address, strlen(address));
    crypto_generichash_final(&hash, (unsigned char *)mac, MAC_SIZE);
}

static bool hello_verify(const struct secret *secret, const char nonce[NONCE_SIZE],
                         const char *address, const char mac[MAC_SIZE])
{
    char expected[MAC_SIZE];
    hello_sign(secret, nonce, address, expected);
    return sodium_memcmp(expected, mac, MAC_SIZE) == 0;
}

static struct cipher *cipher_create(const struct secret *secret, const struct nonces *nonces,
                                    bool is_caller, char header[STREAM_HEADER_SIZE])
{
    unsigned char keys[2][KEY_SIZE]; /* what the listener sends with, and what the caller does */
    crypto_generichash(keys[0], sizeof keys, (const unsigned char *)nonces, sizeof *nonces,
                       (const unsigned char *)secret->bytes, SECRET_SIZE);
    struct cipher *cipher = memory_zeroed(1, sizeof *cipher);
    crypto_secretstream_xchacha20poly1305_init_push(&cipher->out, (unsigned char *)header,
                                                    keys[is_caller]);
    memcpy(cipher->in_key, keys[!is_caller], KEY_SIZE);
    sodium_memzero(keys, sizeof keys);
    return cipher;
}

static void cipher_accept(struct cipher *cipher, const char header[STREAM_HEADER_SIZE])
{
    crypto_secretstream_xchacha20poly1305_init_pull(&cipher->in, (const unsigned char *)header,
                                                    cipher->in_key);
}

static void seal(void *state, struct bytes plain, struct buffer *out)
{
    struct cipher *cipher = state;
    while (plain.len > 0) {
        size_t size = MIN(plain.len, RECORD_MAX);
        pack_u32(out, (uint32_t)(size + OVERHEAD));
        unsigned char *room = (unsigned char *)buffer_reserve(out, size + OVERHEAD);
        crypto_secretstream_xchacha20poly1305_push(
            &cipher->out, room, NULL, (const unsigned char *)plain.data, size, NULL, 0, 0);
        buffer_resize(out, out->len + size + OVERHEAD);
        plain = bytes_after(plain, size);
    }
}

static enum decode unseal(void *state, struct bytes in, size_t *used, struct buffer *out)
{
    struct cipher *cipher = state;
    struct unpack header = {.rest = in};
    uint32_t size = unpack_u32(&header);
    if (header.failed)
        return DECODE_NEED_MORE;
    if (size <= OVERHEAD || size > RECORD_MAX + OVERHEAD)
        return DECODE_MALFORMED;
    if (header.rest.len < size)
        return DECODE_NEED_MORE;
    unsigned char *room = (unsigned char *)buffer_reserve(out, size - OVERHEAD);
    if (crypto_secretstream_xchacha20poly1305_pull(&cipher->in, room, NULL, NULL,
                                                   (const unsigned char *)header.rest.data, size,
                                                   NULL, 0) != 0)
        return DECODE_MALFORMED;
    buffer_resize(out, out->len + size - OVERHEAD);
    *used = sizeof size + size;
    return DECODE_OK;
}

static void destroy(void *state)
{
    sodium_memzero(state, sizeof(struct cipher));
    free(state);
}

static const struct connection_filter filter = {seal, unseal, destroy};

const struct crypto_module crypto_module = {
    .start = start,
    .randomise = randomise,
    .hello_sign = hello_sign,
    .hello_verify = hello_verify,
    .cipher_create = cipher_create,
    .cipher_accept = cipher_accept,
    .filter = &filter,
    .munge_wrap = credential_wrap,
    .munge_unwrap = credential_unwrap,
};
