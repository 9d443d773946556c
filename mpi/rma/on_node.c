#include "mpi/rma/on_node.h"

#include "mpi/rma/offers.h"
#include "mpi/rma/target_queue.h"
#include "mpi/util/timing.h"

#include <sys/param.h>

enum {
    PIECE_MIN = 8 << 10,
    PIECE_MAX = 32 << 10,
    PIECE_SLACK = 256, /* for the record, so that round sizes leave no short piece */
    /* After this much the kernel pauses, since the target may have come back. */
    KERNEL_PIECE = 512 << 10,
    KERNEL_PIECE_WITH_TYPE = 8 << 10,
    KERNEL_BYTES_PER_NANOSECOND = 8,
    KERNEL_NANOSECONDS_PER_SCATTERED_BYTE = 8,
};

#define PATIENCE_MIN (3 * MICROSECOND)
#define PATIENCE_MAX (50 * MICROSECOND)

/* About as long as the kernel would take, so that waiting in vain at most doubles the time. */
static int64_t patience_for(size_t size, bool is_scattered)
{
    size_t time = is_scattered ? size * KERNEL_NANOSECONDS_PER_SCATTERED_BYTE
                               : size / KERNEL_BYTES_PER_NANOSECOND;
    return PATIENCE_MIN + (int64_t)MIN(time, PATIENCE_MAX);
}

static bool offer_batch(struct win *win, struct target *target, const struct batch *batch,
                        struct bytes records, int *error)
{
    struct offer_series series;
    size_t size = records.len + batch->answer_size;
    if (!offers_begin(&series, win, target, patience_for(size, true)))
        return false;
    memcpy(offers_reserve(&series, size), records.data, records.len);
    offers_publish(&series, records.len);
    const char *answer = offers_await(&series, error);
    if (answer && batch->answer_size > 0)
        memcpy(batch->data + batch->size, answer, batch->answer_size);
    offers_end(&series);
    return answer != NULL;
}

int on_node_apply(struct win *win, struct target *target, struct batch *batch, size_t start)
{
    char *answer = batch_reserve(batch, batch->answer_size);
    struct bytes records = {batch->data + start, batch->size - start};
    int error;
    if (!offer_batch(win, target, batch, records, &error)) {
        if (batch->defines_types)
            type_cache_resend(target->sent_types);
        error = batch_apply_by_kernel(target, records, answer).error;
    }
    return error;
}

struct offered_piece {
    size_t length;
    bool defines_types;
};

/* Goes on for as long as the target takes the pieces, and returns the offset at which that ends. */
static size_t offer_pieces(struct offer_series *series, struct target *target,
                           const struct rma_access *access, size_t offset, int *first_error)
{
    struct offered_piece pieces[OFFERS_MAX];
    size_t room = MIN(MAX(access->size / 4, PIECE_MIN), PIECE_MAX) + PIECE_SLACK;
    size_t offered = offset;
    for (unsigned oldest = 0, next = 0; offset < access->size; oldest++) {
        for (; offered < access->size && next - oldest < OFFERS_MAX; next++) {
            struct batch batch = {offers_reserve(series, room), .capacity = room, .limit = room};
            size_t length = batch_add(&batch, target, access, offered);
            offers_publish(series, batch.size);
            pieces[next % OFFERS_MAX] = (struct offered_piece){length, batch.defines_types};
            offered += length;
        }
        struct offered_piece piece = pieces[oldest % OFFERS_MAX];
        int error;
        const char *answer = offers_await(series, &error);
        if (!answer) {
            /* A type goes ahead of the data, so if any of it is left, this piece has some. */
            if (piece.defines_types)
                type_cache_resend(target->sent_types);
            break;
        }
        if (access->result.size > 0 && piece.length > 0)
            error = batch_take_fetched(&answer, &access->result, offset, piece.length);
        if (!*first_error)
            *first_error = error;
        offset += piece.length;
    }
    return offset;
}

static int perform_by_offers(struct win *win, struct target *target,
                             const struct rma_access *access, size_t offset)
{
    bool has_type = access->area.type != NULL;
    size_t most = access_round_down(access, has_type ? KERNEL_PIECE_WITH_TYPE : KERNEL_PIECE);
    int error = MPI_SUCCESS;
    while (offset < access->size && !error) {
        struct offer_series series;
        if (offers_begin(&series, win, target, patience_for(access->size - offset, has_type))) {
            offset = offer_pieces(&series, target, access, offset, &error);
            offers_end(&series);
        }
        size_t length = MIN(access->size - offset, most);
        if (length > 0 && !error)
            error = access_perform_part(target, access, offset, length);
        offset += length;
    }
    return error;
}

static bool is_plain_copy(const struct rma_access *access)
{
    return !access->element && !access->area.type && !access->operand.type && !access->result.type;
}

int on_node_perform(struct win *win, struct target *target, const struct rma_access *access,
                    size_t offset)
{
    if (!is_plain_copy(access))
        return perform_by_offers(win, target, access, offset);
    struct copy_tuner *tuner = &target->queue->tuners[access->action == ACTION_GET];
    size_t size = access->size - offset;
    enum copy_path path = copy_tuner_choose(tuner, size);
    int64_t start = timing_now();
    int error = path == COPY_PATH_DIRECT ? access_perform_part(target, access, offset, size)
                                         : perform_by_offers(win, target, access, offset);
    copy_tuner_record(tuner, size, path, timing_now() - start);
    return error;
}
