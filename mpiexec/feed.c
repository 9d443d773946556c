#include "mpiexec/feed.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpiexec/reader.h"

#include <stdlib.h>
#include <sys/param.h>

struct eater {
    uint32_t rank;
    uint64_t allowed; /* bytes in all; UINT64_MAX once it has closed its stdin */
};

struct feed {
    const struct roster *roster;
    struct links *links;
    void (*failed)(void *arg, const char *why);
    void *arg;
    struct reader *reader;
    struct eater **eaters; /* those that have asked so far */
    size_t count;
    struct table by_rank;
    uint64_t granted; /* to the reader, in all */
    struct event *review;
};

static void on_input(void *arg, struct bytes data)
{
    const struct feed *feed = arg;
    for (size_t i = 0; i < feed->count; i++) {
        struct message message = {
            .type = MESSAGE_STDIN, .proc = {0, feed->eaters[i]->rank}, .input = data};
        if (feed->eaters[i]->allowed != UINT64_MAX)
            links_send(feed->links, roster_node_of(feed->roster, message.proc), &message);
    }
}

static void on_failed(void *arg, const char *why)
{
    const struct feed *feed = arg;
    feed->failed(feed->arg, why);
}

static const struct reader_host reader_host = {on_input, on_failed};

/* Nothing is read until every rank has asked, so that none misses the beginning. */
static void review(void *arg)
{
    struct feed *feed = arg;
    const struct job_spec *spec = roster_job(feed->roster, 0);
    if (feed->count < rank_ranges_count_below(&spec->stdin_ranks, spec->map.size))
        return;
    uint64_t allowed = UINT64_MAX;
    for (size_t i = 0; i < feed->count; i++)
        allowed = MIN(allowed, feed->eaters[i]->allowed);
    if (allowed == UINT64_MAX || allowed <= feed->granted)
        return;
    reader_add_credit(feed->reader, (uint32_t)MIN(allowed - feed->granted, UINT32_MAX));
    feed->granted = allowed;
}

struct feed *feed_create(struct event_base *loop, const struct roster *roster, struct links *links,
                         void (*failed)(void *arg, const char *why), void *arg)
{
    struct feed *feed = memory_zeroed(1, sizeof *feed);
    *feed = (struct feed){.roster = roster, .links = links, .failed = failed, .arg = arg};
    feed->reader = reader_create(loop, &reader_host, feed);
    feed->review = loop_timer(loop, review, feed);
    return feed;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    reader_destroy(feed->reader);
    loop_forget(&feed->review);
    table_free(&feed->by_rank, free);
    free(feed->eaters);
    free(feed);
}

void feed_add_credit(struct feed *feed, uint32_t rank, uint32_t amount)
{
    struct eater *eater = table_get(&feed->by_rank, KEY_OF(rank));
    if (!eater) {
        eater = memory_zeroed(1, sizeof *eater);
        eater->rank = rank;
        table_put(&feed->by_rank, KEY_OF(rank), eater);
        feed->eaters = memory_grow(feed->eaters, feed->count, sizeof eater);
        feed->eaters[feed->count++] = eater;
    }
    if (eater->allowed != UINT64_MAX)
        eater->allowed = amount == STDIN_CLOSED ? UINT64_MAX : eater->allowed + amount;
    loop_soon(feed->review);
}
