#include "mpiexec/run/lost_peers.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>
#include <string.h>

static const struct proc unknown = {0, RANK_ALL};

/* A client knows its job by one name under PMI, and by another under PMIx. */
static bool has_hash(const struct job_spec *spec, uint64_t hash)
{
    return spec->name && (hash_bytes(bytes_of(spec->name)) == hash ||
                          hash_bytes(bytes_of(job_namespace(spec, spec->id).text)) == hash);
}

/* False if the peer belongs to another mpiexec, or to a job that is over. */
static bool read_peer(const struct job_table *job_table, const char *text, struct proc *peer)
{
    *peer = unknown;
    if (!*text)
        return true;
    struct bytes rest = bytes_of(text);
    if (!bytes_to_number(bytes_split(&rest, ':'), RANKS_MAX, &peer->rank) || rest.len == 0)
        return false;
    uint64_t hash = strtoull(rest.data, NULL, 16);
    while (peer->job < job_table->count && !has_hash(job_table_job(job_table, peer->job), hash))
        peer->job++;
    return job_table_has(job_table, *peer);
}

/* Where the losses that led to PROC began. */
static struct proc origin_of(const struct lost_peers *peers, struct proc proc)
{
    for (const struct proc *lost; (lost = table_get(&peers->by_rank, KEY_OF(proc)));)
        proc = *lost;
    return proc;
}

/* Two ranks that the network has parted lose each other. Only the first is believed, so that no
 * chain is a loop. */
static void add(struct lost_peers *peers, struct proc reporter, struct proc peer)
{
    if (table_get(&peers->by_rank, KEY_OF(reporter)) ||
        proc_equal(origin_of(peers, peer), reporter))
        return;
    struct proc *lost = memory_zeroed(1, sizeof *lost);
    *lost = origin_of(peers, peer);
    table_put(&peers->by_rank, KEY_OF(reporter), lost);
}

bool lost_peers_serve(struct lost_peers *peers, struct proc proc,
                      const struct name_request *request)
{
    /* A service that came through PMIx has a prefix of its own. */
    const char *text = strstr(request->service, LOST_PEER_PREFIX);
    if (!text)
        return false;
    struct proc peer;
    if (read_peer(&peers->run->job_table, text + strlen(LOST_PEER_PREFIX), &peer))
        add(peers, proc, peer);
    run_reply(peers->run, proc, request->call, false, bytes_of(""));
    return true;
}

void lost_peers_explain(const struct lost_peers *peers, struct run_event *event)
{
    struct proc origin = origin_of(peers, event->proc);
    event->lost_a_peer = !proc_equal(origin, event->proc);
    event->lost.proc = origin;
    if (!event->lost_a_peer || proc_equal(origin, unknown))
        return;
    event->lost.host = run_host_of(peers->run, origin);
    event->lost.has_left = job_table_find_left(&peers->run->job_table, &origin);
}

void lost_peers_free(struct lost_peers *peers)
{
    table_free(&peers->by_rank, free);
}
