/*
 * Messages between peers in every send mode. The sender writes each message and the receiver
 * reads it. Ping-pong rows give half a round trip; in the other rows both peers send at once.
 */
#include "bench.h"

#include <string.h>

enum {
    RECEIVE,
    SEND,
    HALO_FACES = 6,
    BURST_MESSAGES = 16
};

/* One side of a ping-pong. */
struct mode {
    void (*prepare)(struct run *); /* optional */
    void (*post)(struct run *);    /* optional; comes before the peer can send */
    void (*send)(struct run *);
    void (*receive)(struct run *);
};

#define OUTGOING(run) (run)->out, (run)->size, MPI_BYTE, peer, TAG_DATA
#define INCOMING(run) (run)->in, (run)->size, MPI_BYTE, peer, TAG_DATA

/* The last word may be partly used. */
static size_t message_words(const struct run *run)
{
    return (run->size + sizeof(double) - 1) / sizeof(double);
}

static bool holds_message(const struct run *run, const double *buffer, int owner)
{
    double last = expected(run, owner, run->words);

    return holds(run, buffer, run->words, owner, 0) &&
           memcmp((const char *)&buffer[run->words], (const char *)&last,
                  run->size % sizeof last) == 0;
}

static bool message_arrived(struct run *run)
{
    return holds_message(run, run->in, peer);
}

static void prepare_message(struct run *run)
{
    const struct mode *mode = run->variant;

    run_allocate_buffers(run, message_words(run));
    run_allocate_requests(run, 2);
    if (mode && mode->prepare && peer < ranks)
        mode->prepare(run);
}

/* ---- ping-pong ---- */

static void send_standard(struct run *run)
{
    MPI_Send(OUTGOING(run), WORLD);
}

static void send_synchronous(struct run *run)
{
    MPI_Ssend(OUTGOING(run), WORLD);
}

static void attach_buffer(struct run *run)
{
    int bytes = 4 * (run->size + MPI_BSEND_OVERHEAD);

    MPI_Buffer_attach(run_allocate(run, bytes), bytes);
}

static void send_buffered(struct run *run)
{
    MPI_Bsend(OUTGOING(run), WORLD);
}

static void detach_buffer(struct run *run)
{
    void *buffer;
    int bytes;

    (void)run;
    if (peer < ranks)
        MPI_Buffer_detach(&buffer, &bytes);
}

static void send_immediate(struct run *run)
{
    MPI_Isend(OUTGOING(run), WORLD, &run->requests[SEND]);
    MPI_Wait(&run->requests[SEND], MPI_STATUS_IGNORE);
}

static void send_immediate_synchronous(struct run *run)
{
    MPI_Issend(OUTGOING(run), WORLD, &run->requests[SEND]);
    MPI_Wait(&run->requests[SEND], MPI_STATUS_IGNORE);
}

/* Only the reply is known to find its receive posted. */
static void send_ready(struct run *run)
{
    if (leader)
        send_standard(run);
    else
        MPI_Rsend(OUTGOING(run), WORLD);
}

static void receive_blocking(struct run *run)
{
    MPI_Recv(INCOMING(run), WORLD, MPI_STATUS_IGNORE);
}

static void post_receive(struct run *run)
{
    MPI_Irecv(INCOMING(run), WORLD, &run->requests[RECEIVE]);
}

static void await_receive(struct run *run)
{
    MPI_Wait(&run->requests[RECEIVE], MPI_STATUS_IGNORE);
}

static void test_receive(struct run *run)
{
    for (int done = 0; !done;)
        MPI_Test(&run->requests[RECEIVE], &done, MPI_STATUS_IGNORE);
}

static void init_persistent(struct run *run)
{
    MPI_Recv_init(INCOMING(run), WORLD, &run->requests[RECEIVE]);
    MPI_Send_init(OUTGOING(run), WORLD, &run->requests[SEND]);
}

static void start_receive(struct run *run)
{
    MPI_Start(&run->requests[RECEIVE]);
}

static void send_persistent(struct run *run)
{
    MPI_Start(&run->requests[SEND]);
    MPI_Wait(&run->requests[SEND], MPI_STATUS_IGNORE);
}

/* The probing modes learn the size of the message, as an application would. */
static int probed_bytes(const MPI_Status *status)
{
    int bytes;

    MPI_Get_count(status, MPI_BYTE, &bytes);
    return bytes;
}

static void receive_after_probe(struct run *run)
{
    MPI_Status status;

    MPI_Probe(peer, TAG_DATA, WORLD, &status);
    MPI_Recv(run->in, probed_bytes(&status), MPI_BYTE, peer, TAG_DATA, WORLD, &status);
}

static void receive_after_iprobe(struct run *run)
{
    MPI_Status status;

    for (int found = 0; !found;)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
    MPI_Recv(run->in, probed_bytes(&status), MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, WORLD,
             &status);
}

static void receive_after_mprobe(struct run *run)
{
    MPI_Message message;
    MPI_Status status;

    MPI_Mprobe(peer, TAG_DATA, WORLD, &message, &status);
    MPI_Mrecv(run->in, probed_bytes(&status), MPI_BYTE, &message, &status);
}

static void receive_after_improbe(struct run *run)
{
    MPI_Message message;
    MPI_Status status;

    for (int found = 0; !found;)
        MPI_Improbe(peer, TAG_DATA, WORLD, &found, &message, &status);
    MPI_Imrecv(run->in, probed_bytes(&status), MPI_BYTE, &message, &run->requests[RECEIVE]);
    await_receive(run);
}

static void receive_from_any(struct run *run)
{
    MPI_Status status;

    MPI_Recv(run->in, run->size, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    run->wrong |= status.MPI_SOURCE != peer;
}

static void write_message(struct run *run, const struct mode *mode)
{
    produce(run, run->out, 0, message_words(run));
    mode->send(run);
}

static void pingpong_step(struct run *run)
{
    const struct mode *mode = run->variant;

    if (mode->post)
        mode->post(run);
    if (leader)
        write_message(run, mode);
    mode->receive(run);
    consume(run->in, run->words);
    if (!leader)
        write_message(run, mode);
}

static void pingpong_rows(void)
{
    struct method method = {.prepare = prepare_message,
                            .step = pingpong_step,
                            .correct = message_arrived,
                            .paired = true,
                            .metric = HALF_TRIP};
    const int *few = SIZES(8, 3001, 150001);
    const struct {
        const char *name;
        const int *sizes;
        struct mode mode;
    } rows[] = {
        {"send",
         SIZES(0, 13, 100, 500, 2049, 5001, 12345, 32768, 100003, 300007, 1000003, 3000017),
         {.send = send_standard, receive_blocking}},
        {"ssend", few, {.send = send_synchronous, receive_blocking}},
        {"rsend", few, {.post = post_receive, send_ready, await_receive}},
        {"isend", few, {.post = post_receive, send_immediate, await_receive}},
        {"issend", few, {.post = post_receive, send_immediate_synchronous, await_receive}},
        {"isend-test", few, {.post = post_receive, send_immediate, test_receive}},
        {"send-init", few, {init_persistent, start_receive, send_persistent, await_receive}},
        {"any-source", few, {.send = send_standard, receive_from_any}},
        {"probe", few, {.send = send_standard, receive_after_probe}},
        {"iprobe", few, {.send = send_standard, receive_after_iprobe}},
        {"mprobe", few, {.send = send_standard, receive_after_mprobe}},
        {"improbe", few, {.send = send_standard, receive_after_improbe}},
    };

    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, &method, &rows[i].mode, rows[i].sizes);
    method.finish = detach_buffer;
    bench_rows("bsend", &method,
               &(struct mode){attach_buffer, NULL, send_buffered, receive_blocking}, few);
}

/* ---- exchanges ---- */

static void sendrecv_step(struct run *run)
{
    produce(run, run->out, 0, message_words(run));
    MPI_Sendrecv(OUTGOING(run), INCOMING(run), WORLD, MPI_STATUS_IGNORE);
    consume(run->in, run->words);
}

static void replace_step(struct run *run)
{
    produce(run, run->out, 0, message_words(run));
    MPI_Sendrecv_replace(OUTGOING(run), peer, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
    consume(run->out, run->words);
}

static bool replace_correct(struct run *run)
{
    return holds_message(run, run->out, peer);
}

static void self_step(struct run *run)
{
    produce(run, run->out, 0, message_words(run));
    MPI_Sendrecv(run->out, run->size, MPI_BYTE, rank, TAG_DATA, run->in, run->size, MPI_BYTE, rank,
                 TAG_DATA, WORLD, MPI_STATUS_IGNORE);
    consume(run->in, run->words);
}

static bool self_correct(struct run *run)
{
    return holds_message(run, run->in, rank);
}

#if HAVE_MPI_4
static void isendrecv_step(struct run *run)
{
    produce(run, run->out, 0, message_words(run));
    MPI_Isendrecv(OUTGOING(run), INCOMING(run), WORLD, &run->requests[RECEIVE]);
    await_receive(run);
    consume(run->in, run->words);
}
#endif

/* ---- several messages at once ---- */

static void prepare_halo(struct run *run)
{
    run_allocate_buffers(run, (size_t)HALO_FACES * run->words);
    run_allocate_requests(run, 2 * HALO_FACES);
}

static void halo_step(struct run *run)
{
    size_t words = run->words;

    for (int face = 0; face < HALO_FACES; face++)
        MPI_Irecv(run->in + face * words, run->words, MPI_DOUBLE, peer, face, WORLD,
                  &run->requests[face]);
    for (int face = 0; face < HALO_FACES; face++) {
        produce(run, run->out, face * words, words);
        MPI_Isend(run->out + face * words, run->words, MPI_DOUBLE, peer, face, WORLD,
                  &run->requests[HALO_FACES + face]);
    }
    MPI_Waitall(run->request_count, run->requests, no_statuses);
    consume(run->in, run->buffer_words);
}

static void prepare_persistent_halo(struct run *run)
{
    size_t words = run->words;

    prepare_halo(run);
    for (int face = 0; face < HALO_FACES && peer < ranks; face++) {
        MPI_Recv_init(run->in + face * words, run->words, MPI_DOUBLE, peer, face, WORLD,
                      &run->requests[face]);
        MPI_Send_init(run->out + face * words, run->words, MPI_DOUBLE, peer, face, WORLD,
                      &run->requests[HALO_FACES + face]);
    }
}

static void persistent_halo_step(struct run *run)
{
    produce(run, run->out, 0, run->buffer_words);
    MPI_Startall(run->request_count, run->requests);
    MPI_Waitall(run->request_count, run->requests, no_statuses);
    consume(run->in, run->buffer_words);
}

static bool all_arrived(struct run *run)
{
    return holds(run, run->in, run->buffer_words, peer, 0);
}

static void prepare_burst(struct run *run)
{
    run_allocate_buffers(run, run->words);
}

/* Blocking sends from one buffer, as from a producer to a consumer, then an empty reply. */
static void burst_step(struct run *run)
{
    for (int i = 0; i < BURST_MESSAGES; i++) {
        if (leader) {
            produce(run, run->out, 0, run->words);
            send_standard(run);
        } else {
            receive_blocking(run);
            consume(run->in, run->words);
        }
    }
    if (leader)
        MPI_Recv(NULL, 0, MPI_BYTE, peer, TAG_ACK, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, peer, TAG_ACK, WORLD);
}

static bool burst_correct(struct run *run)
{
    return leader || all_arrived(run);
}

void send_rows(void)
{
    const int *few = SIZES(8, 3001, 150001);
    const struct {
        const char *name;
        const int *sizes;
        void (*prepare)(struct run *), (*step)(struct run *);
        bool (*correct)(struct run *);
    } rows[] = {
        {"sendrecv", SIZES(8, 777, 8192, 20011, 70001, 262144, 2000003), prepare_message,
         sendrecv_step, message_arrived},
        {"sendrecv-replace", few, prepare_message, replace_step, replace_correct},
        {"sendrecv-self", few, prepare_message, self_step, self_correct},
#if HAVE_MPI_4
        {"isendrecv", few, prepare_message, isendrecv_step, message_arrived},
#endif
        {"halo", SIZES(64, 2000, 24000, 200000), prepare_halo, halo_step, all_arrived},
        {"halo-init", SIZES(64, 2000, 24000), prepare_persistent_halo, persistent_halo_step,
         all_arrived},
        {"burst", SIZES(8, 400, 6000, 50000), prepare_burst, burst_step, burst_correct},
    };

    pingpong_rows();
    for (size_t i = 0; i < LENGTH(rows); i++) {
        struct method method = {.prepare = rows[i].prepare,
                                .step = rows[i].step,
                                .correct = rows[i].correct,
                                .paired = true};
        bench_rows(rows[i].name, &method, NULL, rows[i].sizes);
    }
}
