#include "overlay/exit_merger.h"

#include "base/memory.h"

#include <stdlib.h>

#define WAIT_SECONDS 0.1

/* One way in which ranks of one job have ended lately. */
struct exit_kind {
    struct buffer body; /* of the message that rank 0 would send */
    struct idset waiting;
    bool recurred; /* since the timer last ran */
};

struct exit_merger {
    struct merger_context context;
    struct event *timer;
    struct exit_kind *kinds;
    size_t kind_count;

    uint32_t jobs_counted;
    uint64_t subtree_ranks; /* ranks of those jobs */
    uint64_t ended;
};

static void send_waiting(const struct exit_merger *merger, struct exit_kind *kind)
{
    struct message message;
    struct error impossible;
    message_decode(MESSAGE_RANK_ENDED, buffer_bytes(&kind->body), &message, &impossible);
    struct buffer packed = {0};
    idset_pack(&packed, &kind->waiting);
    message.proc.rank = kind->waiting.items[0].first;
    message.ended.ranks = buffer_bytes(&packed);
    channel_send_unfiltered(merger->context.parent, &message);
    buffer_free(&packed);
    idset_free(&kind->waiting);
}

void exit_merger_flush(struct exit_merger *merger)
{
    for (size_t i = 0; i < merger->kind_count; i++) {
        if (merger->kinds[i].waiting.count > 0)
            send_waiting(merger, &merger->kinds[i]);
    }
}

/* A kind that has not recurred is forgotten, so the next such rank does not wait. */
static void on_timer(void *arg)
{
    struct exit_merger *merger = arg;
    exit_merger_flush(merger);
    size_t kept = 0;
    for (size_t i = 0; i < merger->kind_count; i++) {
        struct exit_kind kind = merger->kinds[i];
        if (kind.recurred)
            merger->kinds[kept++] = (struct exit_kind){.body = kind.body};
        else
            buffer_free(&kind.body);
    }
    merger->kind_count = kept;
    if (kept > 0)
        loop_after(merger->timer, WAIT_SECONDS);
}

struct exit_merger *exit_merger_create(const struct merger_context *context)
{
    struct exit_merger *merger = memory_zeroed(1, sizeof *merger);
    merger->context = *context;
    merger->timer = loop_timer(context->loop, on_timer, merger);
    return merger;
}

void exit_merger_destroy(struct exit_merger *merger)
{
    if (!merger)
        return;
    for (size_t i = 0; i < merger->kind_count; i++) {
        buffer_free(&merger->kinds[i].body);
        idset_free(&merger->kinds[i].waiting);
    }
    free(merger->kinds);
    loop_forget(&merger->timer);
    free(merger);
}

/* Returns NULL, and remembers the kind, if ENDED is the first of it. */
static struct exit_kind *find_or_add_kind(struct exit_merger *merger, struct message ended)
{
    struct buffer body = {0};
    ended.proc.rank = 0;
    message_encode(&ended, &body);
    for (size_t i = 0; i < merger->kind_count; i++) {
        if (bytes_equal(buffer_bytes(&merger->kinds[i].body), buffer_bytes(&body))) {
            buffer_free(&body);
            return &merger->kinds[i];
        }
    }
    if (merger->kind_count == 0)
        loop_after(merger->timer, WAIT_SECONDS);
    merger->kinds = memory_grow(merger->kinds, merger->kind_count, sizeof *merger->kinds);
    merger->kinds[merger->kind_count++] = (struct exit_kind){.body = body};
    return NULL;
}

static void flush_if_all_ended(struct exit_merger *merger)
{
    const struct merger_context *context = &merger->context;
    while (merger->jobs_counted < context->job_table->count) {
        const struct rankmap *map = job_table_map(context->job_table, merger->jobs_counted++);
        merger->subtree_ranks += rankmap_count_on(map, context->subtree);
    }
    if (merger->ended >= merger->subtree_ranks)
        exit_merger_flush(merger);
}

void exit_merger_add(struct exit_merger *merger, const struct message *ended)
{
    struct idset ranks = message_ended_ranks(ended);
    if (ended->ended.fate != RANK_HUNG_UP)
        merger->ended += idset_size(&ranks);
    /* --report counts the exits that it hears of after a failure as its effects, so none may wait.
     */
    bool may_wait = !job_table_job(merger->context.job_table, 0)->reported;
    struct exit_kind *kind = may_wait ? find_or_add_kind(merger, *ended) : NULL;
    if (kind) {
        kind->recurred = true;
        idset_add_all(&kind->waiting, &ranks);
        flush_if_all_ended(merger);
    } else {
        exit_merger_flush(merger);
        channel_send_unfiltered(merger->context.parent, ended);
    }
    idset_free(&ranks);
}

void exit_merger_subtree_shrank(struct exit_merger *merger)
{
    merger->jobs_counted = 0;
    merger->subtree_ranks = 0;
    flush_if_all_ended(merger);
}
