/* The input is a control channel: frames, after a greeting if there is one. What the messages
 * carry goes to the decoders that a proxy would give it to. */
#include "control/frame.h"
#include "control/tree.h"
#include "job/fence.h"
#include "job/kvs.h"
#include "tests/fuzz/fuzz.h"

/* A proxy for nodes 0 and 1, in a job with two ranks on each of three nodes. */
struct receiver {
    struct job_table job_table;
    struct idset reach;
    struct fences *fences;
    struct kvs *kvs;
    uint32_t arrivals;
};

static void pass_up(void *arg UNUSED, struct bytes id UNUSED, uint32_t count,
                    struct bytes data UNUSED)
{
    REQUIRE(count > 0);
}

static void release(void *arg, struct bytes id UNUSED, struct bytes data,
                    const struct fence_arrival *arrivals UNUSED, size_t count)
{
    struct receiver *receiver = arg;
    REQUIRE(count > 0);
    kvs_import(receiver->kvs, data);
}

static void broken(void *arg, struct proc absent)
{
    struct receiver *receiver = arg;
    REQUIRE(job_table_has(&receiver->job_table, absent));
}

/* Every arrival is a child's, so there is nothing to collect. */
static const struct fence_host fence_host = {
    .pass_up = pass_up, .release = release, .broken = broken};

static void take_tree(struct bytes packed)
{
    struct node_tree tree;
    if (!tree_unpack(packed, &tree))
        return;
    struct buffer again = {0};
    tree_pack(&again, &tree);
    REQUIRE(bytes_equal(buffer_bytes(&again), packed));
    buffer_free(&again);
    tree_free(&tree);
}

static void take_job(struct receiver *receiver, struct bytes packed)
{
    struct job_spec *spec = job_spec_unpack(packed);
    if (!spec)
        return;
    struct buffer again = {0};
    job_spec_pack(&again, spec);
    REQUIRE(bytes_equal(buffer_bytes(&again), packed));
    buffer_free(&again);
    if (!job_spec_is_complete(spec) || spec->id != receiver->job_table.count) {
        job_spec_destroy(spec);
        return;
    }
    REQUIRE(rankmap_node_of(&spec->map, spec->map.size - 1) < NODES_MAX);
    REQUIRE(job_spec_appnum(spec, spec->map.size - 1) < spec->app_count);
    job_table_add(&receiver->job_table, spec);
}

static void take_message(struct receiver *receiver, const struct message *message)
{
    struct error err;
    if (message_check(message, &receiver->job_table, &err) < 0)
        return;
    switch (message->type) {
    case MESSAGE_SETUP:
        take_tree(message->setup.nodes);
        break;
    case MESSAGE_UNREACHABLE:
        take_tree(message->unreachable);
        break;
    case MESSAGE_JOB:
        take_job(receiver, message->job);
        break;
    case MESSAGE_SPAWN:
        take_job(receiver, message->spawn.job);
        break;
    case MESSAGE_FENCE_ARRIVE:
        fences_arrive(receiver->fences, message->fence.id,
                      (struct fence_arrival){.child = receiver->arrivals++ % 2},
                      message->fence.count, message->fence.data);
        break;
    case MESSAGE_FENCE_RELEASE:
        fences_release(receiver->fences, message->fence.id, message->fence.data);
        break;
    case MESSAGE_RANK_LEFT:
        job_table_mark_left(&receiver->job_table, message->proc);
        fences_check_members(receiver->fences);
        break;
    default:
        break;
    }
}

static void append_frame(void *stream, struct bytes head, struct bytes tail)
{
    buffer_append(stream, head);
    buffer_append(stream, tail);
}

static void take_frames(struct receiver *receiver, struct bytes input)
{
    struct frame_decoder decoder = {0};
    struct message message;
    struct error err;
    size_t used;
    while (frames_decode(&decoder, input, &used, &message, &err) == DECODE_OK) {
        struct buffer again = {0};
        frames_encode(&message, append_frame, &again);
        REQUIRE(bytes_equal(buffer_bytes(&again), (struct bytes){input.data, used}));
        buffer_free(&again);
        take_message(receiver, &message);
        input = bytes_after(input, used);
    }
    frame_decoder_free(&decoder);
}

void fuzz_one(struct bytes input)
{
    struct error err;
    size_t used;
    enum decode greeting = greeting_decode(input, &used, &err);
    REQUIRE(used <= input.len);

    struct receiver receiver = {.reach = {&(struct id_range){0, 1}, 1}, .kvs = kvs_create()};
    struct job_spec *spec = job_spec_create();
    for (uint32_t node = 0; node < 3; node++)
        rankmap_append(&spec->map, node, 2);
    job_table_add(&receiver.job_table, spec);
    receiver.fences = fences_create(&receiver.job_table, &receiver.reach, &fence_host, &receiver);

    take_frames(&receiver, bytes_after(input, greeting == DECODE_OK ? used : 0));

    fences_destroy(receiver.fences);
    kvs_destroy(receiver.kvs);
    job_table_free(&receiver.job_table);
}
