/* The PMIx client, for srun --mpi=pmix and Open MPI's mpirun. Fences carry no data: a value is
 * fetched from its owner's node when it is asked for. */
#include "mpi/wireup/launcher.h"

#include "base/retry.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/wireup/module.h"
#include "mpi/wireup/modules/pmix_dynamic.h"

#include <errno.h>
#include <limits.h>
#include <pmix.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ABORT_TIMEOUT_SECONDS = 10
};

static pmix_proc_t self;
static struct identity known;
static bool has_new_values;

static struct {
    sem_t ended;
    pmix_status_t status;
} fence;

static pmix_proc_t proc_of(pmix_rank_t rank)
{
    pmix_proc_t proc = self;
    proc.rank = rank;
    return proc;
}

static pmix_info_t flag(const char *key, bool value)
{
    pmix_info_t info = {0};
    PMIx_Info_load(&info, key, &value, PMIX_BOOL);
    return info;
}

static void release(pmix_value_t *value)
{
    if (value)
        PMIx_Value_destruct(value);
    free(value);
}

/* Frees VALUE, and returns its text if it has one. */
static char *take_text(pmix_value_t *value)
{
    bool is_text = value && value->type == PMIX_STRING && value->data.string;
    char *text = is_text ? text_copy(value->data.string) : NULL;
    release(value);
    return text;
}

/* Looks only at what the launcher told us at the start: about RANK, or about HOST if not NULL. */
static pmix_value_t *look_up(pmix_rank_t rank, const char *host, const char *key)
{
    pmix_proc_t proc = proc_of(rank);
    pmix_info_t how[3] = {flag(PMIX_OPTIONAL, true), flag(PMIX_NODE_INFO, true)};
    if (host)
        PMIx_Info_load(&how[2], PMIX_HOSTNAME, host, PMIX_STRING);
    pmix_value_t *value = NULL;
    pmix_status_t status = PMIx_Get(&proc, key, how, host ? 3 : 1, &value);
    PMIx_Value_destruct(&how[2].value);
    return status == PMIX_SUCCESS ? value : NULL;
}

/* -1 if there is none. */
static int look_up_number(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value = look_up(rank, NULL, key);
    bool fits = value && (value->type == PMIX_UINT32 || value->type == PMIX_INT) &&
                value->data.uint32 <= INT_MAX;
    int number = fits ? (int)value->data.uint32 : -1;
    release(value);
    return number;
}

static int open_pmix(struct identity *identity, struct error *err)
{
    if (client_check(PMIx_Init(&self, NULL, 0), "PMIx_Init", err) < 0)
        return error_advise(err, "the PMIX_ variables may be those of a job that has ended");
    known.size = look_up_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (known.size < 0 || self.rank >= (pmix_rank_t)known.size)
        return error_set(err, "the launcher gave no valid rank and size");
    known.rank = (int)self.rank;
    if (!known.job)
        known.job = text_copy(self.nspace);
    *identity = known;
    return 0;
}

static void close_pmix(void)
{
    PMIx_Finalize(NULL, 0);
}

/* Returns how many ranks it placed. */
static int place_ranks_of(struct bytes host, int node, int *node_of)
{
    char *name = text_from_bytes(host);
    char *ranks = take_text(look_up(PMIX_RANK_WILDCARD, name, PMIX_LOCAL_PEERS));
    int count = 0;
    struct bytes rest = bytes_of(ranks ? ranks : "");
    uint32_t rank;
    while (bytes_to_number(bytes_split(&rest, ','), known.size - 1, &rank) && node_of[rank] < 0) {
        node_of[rank] = node;
        count++;
    }
    free(ranks);
    free(name);
    return count;
}

static bool place_node_by_node(int *node_of)
{
    for (int rank = 0; rank < known.size; rank++)
        node_of[rank] = -1;
    char *hosts = take_text(look_up(PMIX_RANK_WILDCARD, NULL, PMIX_NODE_LIST));
    int placed = 0;
    /* A node's number is the count of the ranks on those before it. */
    for (struct bytes rest = bytes_of(hosts ? hosts : ""); rest.len > 0;)
        placed += place_ranks_of(bytes_split(&rest, ','), placed, node_of);
    free(hosts);
    return placed == known.size;
}

/* Open MPI 4 lists the ranks of our own node alone, but names every rank's host. */
static bool place_rank_by_rank(int *node_of)
{
    struct table first_on_host = {0};
    int rank = 0;
    for (; rank < known.size; rank++) {
        char *host = take_text(look_up(rank, NULL, PMIX_HOSTNAME));
        if (!host)
            break;
        const int *first = table_get(&first_on_host, bytes_of(host));
        node_of[rank] = first ? *first : rank;
        table_put(&first_on_host, bytes_of(host), &node_of[rank]);
        free(host);
    }
    table_free(&first_on_host, NULL);
    return rank == known.size;
}

static int find_nodes(int *node_of, struct error *err UNUSED)
{
    if (look_up_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE) != known.size)
        return place_node_by_node(node_of) || place_rank_by_rank(node_of);
    memset(node_of, 0, known.size * sizeof *node_of);
    return 1;
}

static int put(const char *key, const char *text, struct error *err)
{
    char *full_key = text_format("volley.%s", key);
    pmix_value_t value = {.type = PMIX_STRING, .data.string = (char *)text};
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, full_key, &value);
    free(full_key);
    has_new_values = true;
    return client_check(status, "PMIx_Put", err);
}

static char *get(int rank, const char *key, struct error *err)
{
    char *full_key = text_format("volley.%s", key);
    pmix_proc_t owner = proc_of(rank);
    pmix_value_t *value = NULL;
    pmix_status_t status = PMIx_Get(&owner, full_key, NULL, 0, &value);
    /* All of a rank's values are fetched at once, and this may have been put since. */
    pmix_info_t refresh = flag(PMIX_GET_REFRESH_CACHE, true);
    if (status == PMIX_ERR_NOT_FOUND)
        status = PMIx_Get(&owner, full_key, &refresh, 1, &value);
    free(full_key);
    if (client_check(status, "PMIx_Get", err) < 0)
        return NULL;
    char *text = take_text(value);
    if (!text)
        error_set(err, "the launcher's value for %s of rank %d is not text", key, rank);
    return text;
}

static void note_end_of_fence(pmix_status_t status, void *arg UNUSED)
{
    fence.status = status;
    sem_post(&fence.ended);
}

static int enter_fence(struct error *err)
{
    if (has_new_values && client_check(PMIx_Commit(), "PMIx_Commit", err) < 0)
        return -1;
    has_new_values = false;
    /* libpmix may read these until the fence ends. */
    static pmix_proc_t all;
    static pmix_info_t how;
    all = proc_of(PMIX_RANK_WILDCARD);
    how = flag(PMIX_COLLECT_DATA, false);
    sem_init(&fence.ended, 0, 0);
    pmix_status_t status = PMIx_Fence_nb(&all, 1, &how, 1, note_end_of_fence, NULL);
    if (status != PMIX_OPERATION_SUCCEEDED)
        return client_check(status, "PMIx_Fence", err);
    note_end_of_fence(PMIX_SUCCESS, NULL);
    return 0;
}

static int leave_fence(struct error *err)
{
    RETRY_ON_EINTR(sem_wait(&fence.ended));
    return client_check(fence.status, "PMIx_Fence", err);
}

static int appnum(void)
{
    return look_up_number(self.rank, PMIX_APPNUM);
}

static int universe_size(void)
{
    return look_up_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE);
}

static char *memory_kinds(void)
{
    return take_text(look_up(PMIX_RANK_WILDCARD, NULL, "mpi_memory_alloc_kinds"));
}

/* The source is "hwloc", or that and a version, such as "hwloc:2.9.0". */
static bool is_from_hwloc_2(const char *source)
{
    return source && (text_equal(source, "hwloc") || text_after(source, "hwloc:2."));
}

static int find_topology(struct topology_offer *offer, struct error *err)
{
    static pmix_topology_t topology; /* libpmix keeps what it points to */
    if (client_check(PMIx_Load_topology(&topology), "PMIx_Load_topology", err) < 0)
        return -1;
    if (!is_from_hwloc_2(topology.source) || !topology.topology)
        return error_set(err, "PMIx_Load_topology gave a topology from %s, not from hwloc 2",
                         topology.source ? topology.source : "nowhere");
    offer->loaded = topology.topology;
    return 0;
}

static char *process_sets(void)
{
    return client_process_sets(self.nspace);
}

/* Waits to be killed, since some launchers take an exit for the cause. */
static void abort_job(int status)
{
    if (PMIx_Abort(status, "", NULL, 0) == PMIX_SUCCESS)
        sleep(ABORT_TIMEOUT_SECONDS);
}

MODULE_TABLE const struct launcher pmix_client_module = {
    .open = open_pmix,
    .close = close_pmix,
    .find_nodes = find_nodes,
    .put = put,
    .get = get,
    .enter_fence = enter_fence,
    .leave_fence = leave_fence,
    .appnum = appnum,
    .universe_size = universe_size,
    .memory_kinds = memory_kinds,
    .find_topology = find_topology,
    .spawn = client_spawn,
    .publish = client_publish,
    .unpublish = client_unpublish,
    .lookup = client_lookup,
    .process_sets = process_sets,
    .abort = abort_job,
};
