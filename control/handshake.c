#include "control/handshake.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "volley/1"
#define PROOF "ok"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
};

struct handshake_hello {
    char magic[MAGIC_SIZE];
    char nonce[NONCE_SIZE];
    char mac[MAC_SIZE];
};

enum handshake_step {
    AWAIT_HELLO, /* a listener starts here */
    AWAIT_NONCE, /* and a caller here */
    AWAIT_HEADER,
    AWAIT_PROOF,
    PROVEN,
    FAILED,
};

struct handshake {
    const struct job_secret *secret;
    const char *address;
    bool is_caller;
    handshake_callback *callback;
    void *arg;
    struct connection *connection;
    enum handshake_step step;
    struct nonces nonces;
    struct cipher *cipher; /* until the connection has it */
    struct buffer proof;   /* our header and our sealed proof */
};

static void make_proof(struct handshake *handshake)
{
    const struct job_secret *secret = handshake->secret;
    char header[STREAM_HEADER_SIZE];
    handshake->cipher = secret->crypto->cipher_create(&secret->key, &handshake->nonces,
                                                      handshake->is_caller, header);
    buffer_append(&handshake->proof, (struct bytes){header, sizeof header});
    secret->crypto->filter->seal(handshake->cipher, bytes_of(PROOF), &handshake->proof);
}

static void send_hello(struct handshake *handshake)
{
    const struct job_secret *secret = handshake->secret;
    struct handshake_hello hello;
    memcpy(hello.magic, MAGIC, MAGIC_SIZE);
    memcpy(hello.nonce, handshake->nonces.of_caller, NONCE_SIZE);
    secret->crypto->hello_sign(&secret->key, hello.nonce, handshake->address, hello.mac);
    connection_write(handshake->connection, (struct bytes){(char *)&hello, sizeof hello},
                     bytes_of(""));
}

static enum handshake_step take_hello(struct handshake *handshake, struct bytes in)
{
    const struct job_secret *secret = handshake->secret;
    struct handshake_hello hello;
    if (in.len < sizeof hello)
        return AWAIT_HELLO;
    memcpy(&hello, in.data, sizeof hello);
    connection_consume(handshake->connection, sizeof hello);
    if (memcmp(hello.magic, MAGIC, MAGIC_SIZE) != 0 ||
        !secret->crypto->hello_verify(&secret->key, hello.nonce, handshake->address, hello.mac))
        return FAILED;
    memcpy(handshake->nonces.of_caller, hello.nonce, NONCE_SIZE);
    make_proof(handshake);
    connection_write(handshake->connection,
                     (struct bytes){handshake->nonces.of_listener, NONCE_SIZE},
                     buffer_bytes(&handshake->proof));
    return AWAIT_HEADER;
}

static enum handshake_step take_nonce(struct handshake *handshake, struct bytes in)
{
    if (in.len < NONCE_SIZE)
        return AWAIT_NONCE;
    memcpy(handshake->nonces.of_listener, in.data, NONCE_SIZE);
    connection_consume(handshake->connection, NONCE_SIZE);
    make_proof(handshake);
    return AWAIT_HEADER;
}

static enum handshake_step take_header(struct handshake *handshake, struct bytes in)
{
    if (in.len < STREAM_HEADER_SIZE)
        return AWAIT_HEADER;
    handshake->secret->crypto->cipher_accept(handshake->cipher, in.data);
    connection_consume(handshake->connection, STREAM_HEADER_SIZE);
    return AWAIT_PROOF;
}

static enum handshake_step take_proof(struct handshake *handshake, struct bytes in)
{
    const struct connection_filter *filter = handshake->secret->crypto->filter;
    struct buffer plain = {0};
    size_t used = 0;
    enum decode result = filter->unseal(handshake->cipher, in, &used, &plain);
    buffer_free(&plain);
    if (result != DECODE_OK)
        return result == DECODE_NEED_MORE ? AWAIT_PROOF : FAILED;
    connection_consume(handshake->connection, used);
    if (handshake->is_caller)
        connection_write(handshake->connection, buffer_bytes(&handshake->proof), bytes_of(""));
    connection_set_filter(handshake->connection, filter, handshake->cipher);
    handshake->cipher = NULL;
    return PROVEN;
}

static void on_connection(void *arg)
{
    struct handshake *handshake = arg;
    struct connection *connection = handshake->connection;
    if (handshake->step == AWAIT_HELLO)
        handshake->step = take_hello(handshake, connection_input(connection));
    if (handshake->step == AWAIT_NONCE)
        handshake->step = take_nonce(handshake, connection_input(connection));
    if (handshake->step == AWAIT_HEADER)
        handshake->step = take_header(handshake, connection_input(connection));
    if (handshake->step == AWAIT_PROOF)
        handshake->step = take_proof(handshake, connection_input(connection));

    if (handshake->step == PROVEN) {
        handshake->connection = NULL;
        handshake->callback(handshake->arg, handshake, connection);
    } else if (handshake->step == FAILED || connection_ended(connection) ||
               connection_broken(connection)) {
        handshake->callback(handshake->arg, handshake, NULL);
    }
}

struct handshake *handshake_create(struct event_base *loop, int fd, const struct job_secret *secret,
                                   const char *address, bool is_caller,
                                   handshake_callback *callback, void *arg)
{
    struct handshake *handshake = memory_zeroed(1, sizeof *handshake);
    *handshake = (struct handshake){
        .secret = secret,
        .address = address,
        .is_caller = is_caller,
        .callback = callback,
        .arg = arg,
        .step = is_caller ? AWAIT_NONCE : AWAIT_HELLO,
    };
    handshake->connection = connection_create(loop, fd, fd, on_connection, handshake);
    char *nonce = is_caller ? handshake->nonces.of_caller : handshake->nonces.of_listener;
    secret->crypto->randomise(nonce, NONCE_SIZE);
    if (is_caller)
        send_hello(handshake);
    return handshake;
}

void handshake_destroy(struct handshake *handshake)
{
    if (!handshake)
        return;
    connection_destroy(handshake->connection);
    if (handshake->cipher)
        handshake->secret->crypto->filter->destroy(handshake->cipher);
    buffer_free(&handshake->proof);
    free(handshake);
}

bool handshake_awaits_hello(const struct handshake *handshake)
{
    return handshake->step == AWAIT_HELLO;
}
