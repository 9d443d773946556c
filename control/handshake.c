#include "control/handshake.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "volley/1"
#define PROOF "ok"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
};

struct opening {
    char magic[MAGIC_SIZE];
    char nonce[NONCE_SIZE];
    char knock[KNOCK_SIZE];
};

enum handshake_step {
    AWAIT_KNOCK, /* a listener starts here */
    AWAIT_NONCE, /* and a caller here */
    AWAIT_HEADER,
    AWAIT_PROOF,
    PROVEN,
    FAILED,
};

struct handshake {
    const struct job_secret *trust;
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
    const struct job_secret *trust = handshake->trust;
    char header[STREAM_HEADER_SIZE];
    handshake->cipher = trust->crypto->cipher_create(&trust->secret, &handshake->nonces,
                                                     handshake->is_caller, header);
    buffer_append(&handshake->proof, (struct bytes){header, sizeof header});
    trust->crypto->filter->seal(handshake->cipher, bytes_of(PROOF), &handshake->proof);
}

static void knock(struct handshake *handshake)
{
    const struct job_secret *trust = handshake->trust;
    struct opening opening;
    memcpy(opening.magic, MAGIC, MAGIC_SIZE);
    memcpy(opening.nonce, handshake->nonces.of_caller, NONCE_SIZE);
    trust->crypto->knock_make(&trust->secret, opening.nonce, handshake->address, opening.knock);
    connection_write(handshake->connection, (struct bytes){(char *)&opening, sizeof opening},
                     bytes_of(""));
}

static enum handshake_step take_knock(struct handshake *handshake, struct bytes in)
{
    const struct job_secret *trust = handshake->trust;
    struct opening opening;
    if (in.len < sizeof opening)
        return AWAIT_KNOCK;
    memcpy(&opening, in.data, sizeof opening);
    connection_consume(handshake->connection, sizeof opening);
    if (memcmp(opening.magic, MAGIC, MAGIC_SIZE) != 0 ||
        !trust->crypto->knock_check(&trust->secret, opening.nonce, handshake->address,
                                    opening.knock))
        return FAILED;
    memcpy(handshake->nonces.of_caller, opening.nonce, NONCE_SIZE);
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
    handshake->trust->crypto->cipher_accept(handshake->cipher, in.data);
    connection_consume(handshake->connection, STREAM_HEADER_SIZE);
    return AWAIT_PROOF;
}

static enum handshake_step take_proof(struct handshake *handshake, struct bytes in)
{
    const struct connection_filter *filter = handshake->trust->crypto->filter;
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
    if (handshake->step == AWAIT_KNOCK)
        handshake->step = take_knock(handshake, connection_input(connection));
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

struct handshake *handshake_create(struct event_base *loop, int fd, const struct job_secret *trust,
                                   const char *address, bool is_caller,
                                   handshake_callback *callback, void *arg)
{
    struct handshake *handshake = memory_zeroed(1, sizeof *handshake);
    *handshake = (struct handshake){
        .trust = trust,
        .address = address,
        .is_caller = is_caller,
        .callback = callback,
        .arg = arg,
        .step = is_caller ? AWAIT_NONCE : AWAIT_KNOCK,
    };
    handshake->connection = connection_create(loop, fd, fd, on_connection, handshake);
    char *nonce = is_caller ? handshake->nonces.of_caller : handshake->nonces.of_listener;
    trust->crypto->randomise(nonce, NONCE_SIZE);
    if (is_caller)
        knock(handshake);
    return handshake;
}

void handshake_destroy(struct handshake *handshake)
{
    if (!handshake)
        return;
    connection_destroy(handshake->connection);
    if (handshake->cipher)
        handshake->trust->crypto->filter->destroy(handshake->cipher);
    buffer_free(&handshake->proof);
    free(handshake);
}

bool handshake_is_stranger(const struct handshake *handshake)
{
    return handshake->step == AWAIT_KNOCK;
}
