/* Tells libpmix all that a client may ask about a job. Every job is registered on every node that
 * runs a server, so that a rank can connect to any other. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <hwloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A job's nodes, in the order of their numbers, which is the order that libpmix gives ids in. */
struct node_layout {
    struct buffer names; /* "a,b" */
    struct buffer ranks; /* "0,1;2,3" */
    struct buffer local_ranks;
    uint32_t node_count;
    uint32_t *indexes; /* by node */
};

static uint32_t node_ranks_given; /* to the ranks of earlier jobs */

static struct node_layout lay_out(const struct job_spec *spec)
{
    struct buffer *lists = memory_zeroed(spec->node_names.count, sizeof *lists);
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        struct buffer *list = &lists[rankmap_node_of(&spec->map, rank)];
        buffer_printf(list, "%s%u", list->len ? "," : "", rank);
    }
    struct node_layout layout = {.indexes =
                                     memory_zeroed(spec->node_names.count, sizeof(uint32_t))};
    for (uint32_t node = 0; node < spec->node_names.count; node++) {
        if (lists[node].len == 0)
            continue;
        bool first = layout.node_count == 0;
        char *name = namelist_name(&spec->node_names, node);
        buffer_printf(&layout.names, "%s%s", first ? "" : ",", name);
        free(name);
        buffer_printf(&layout.ranks, "%s%s", first ? "" : ";", lists[node].data);
        if (node == host.node->id)
            buffer_append(&layout.local_ranks, buffer_bytes(&lists[node]));
        layout.indexes[node] = layout.node_count++;
        buffer_free(&lists[node]);
    }
    free(lists);
    return layout;
}

static void add_map(struct infos *infos, const char *key,
                    pmix_status_t (*compress)(const char *, char **), const struct buffer *text)
{
    char *compressed = NULL;
    if (compress(text->data, &compressed) == PMIX_SUCCESS)
        infos_add(infos, key, compressed, PMIX_REGEX);
    free(compressed);
}

static void describe_job(struct infos *infos, const struct job_spec *spec,
                         const struct node_layout *layout)
{
    infos_add(infos, PMIX_JOBID, job_namespace(spec, spec->id).text, PMIX_STRING);
    infos_add_u32(infos, PMIX_JOB_SIZE, spec->map.size);
    uint32_t universe;
    if (!text_to_number(job_spec_preput_value(spec, UNIVERSE_KEY), INT32_MAX, &universe))
        universe = spec->map.size;
    infos_add_u32(infos, PMIX_UNIV_SIZE, universe);
    infos_add_u32(infos, PMIX_MAX_PROCS, universe);
    infos_add_u32(infos, PMIX_JOB_NUM_APPS, (uint32_t)spec->app_count);
    infos_add_u32(infos, PMIX_NUM_NODES, layout->node_count);
    add_map(infos, PMIX_NODE_MAP, PMIx_generate_regex, &layout->names);
    add_map(infos, PMIX_PROC_MAP, PMIx_generate_ppn, &layout->ranks);
    if (spec->parent_name) {
        pmix_proc_t parent = host_name_of(spec->parent);
        infos_add_flag(infos, PMIX_SPAWNED);
        infos_add(infos, PMIX_PARENT_ID, &parent, PMIX_PROC);
    }
    const char *kinds = job_spec_preput_value(spec, MEMORY_KINDS_KEY);
    const char *handler = job_spec_preput_value(spec, ERROR_HANDLER_KEY);
    if (kinds)
        infos_add(infos, "mpi_memory_alloc_kinds", kinds, PMIX_STRING);
    if (handler)
        infos_add(infos, "mpi_initial_errhandler", handler, PMIX_STRING);
}

static void describe_apps(struct infos *infos, const struct job_spec *spec)
{
    pmix_rank_t leader = 0;
    for (uint32_t appnum = 0; appnum < spec->app_count; appnum++) {
        const struct app *app = &spec->apps[appnum];
        struct infos about = {0};
        struct buffer argv = {0};
        strings_join(&app->argv, ' ', &argv);
        infos_add_u32(&about, PMIX_APPNUM, appnum);
        infos_add_u32(&about, PMIX_APP_SIZE, app->size);
        infos_add(&about, PMIX_APPLDR, &leader, PMIX_PROC_RANK);
        infos_add(&about, PMIX_APP_ARGV, buffer_text(&argv), PMIX_STRING);
        infos_add(&about, PMIX_WDIR, app->wdir, PMIX_STRING);
        /* Open MPI finds a set's members by asking for every rank's one name, which must exist. */
        const char *pset = app->psets.count ? app->psets.items[0] : "mpi://WORLD";
        infos_add(&about, PMIX_PSET_NAME, pset, PMIX_STRING);
        infos_nest(infos, PMIX_APP_INFO_ARRAY, &about);
        buffer_free(&argv);
        leader += app->size;
    }
}

static char *directory_of(uint32_t job)
{
    return text_format("%s/job%u", host.node->scratch.path, job);
}

static void describe_node(struct infos *infos, const struct job_spec *spec,
                          const struct node_layout *layout, const uint32_t *ranks, uint32_t count)
{
    char *directory = directory_of(spec->id);
    mkdir(directory, S_IRWXU);
    infos_add(infos, PMIX_TMPDIR, host.node->scratch.path, PMIX_STRING);
    infos_add(infos, PMIX_NSDIR, directory, PMIX_STRING);
    infos_add_flag(infos, PMIX_TDIR_RMCLEAN);
    free(directory);

    infos_add_u32(infos, PMIX_LOCAL_SIZE, count);
    infos_add_u32(infos, PMIX_NODE_SIZE, node_ranks_given + count);
    infos_add(infos, PMIX_LOCAL_PEERS, layout->local_ranks.data, PMIX_STRING);
    infos_add(infos, PMIX_LOCALLDR, &ranks[0], PMIX_PROC_RANK);
    /* Open MPI 5 looks only at whether the key is there. */
    if (host.node->crowded)
        infos_add_flag(infos, PMIX_NODE_OVERSUBSCRIBED);
}

static void describe_cpus(struct infos *about, const char *cpus)
{
    pmix_cpuset_t cpuset = {.source = "hwloc", .bitmap = memory_check(hwloc_bitmap_alloc())};
    hwloc_bitmap_list_sscanf(cpuset.bitmap, cpus);
    char *locality = NULL;
    if (PMIx_server_generate_locality_string(&cpuset, &locality) == PMIX_SUCCESS && locality)
        infos_add(about, PMIX_LOCALITY_STRING, locality, PMIX_STRING);
    char *text = text_format("hwloc:%s", cpus);
    infos_add(about, PMIX_CPUSET, text, PMIX_STRING);
    free(text);
    free(locality);
    hwloc_bitmap_free(cpuset.bitmap);
}

static void describe_psets(struct infos *about, const struct job_spec *spec, pmix_rank_t rank)
{
    const struct strings *psets = &spec->apps[job_spec_appnum(spec, rank)].psets;
    if (psets->count == 0)
        return;
    infos_add_array(about, PMIX_PSET_NAMES, psets->items, psets->count, PMIX_STRING);
    /* libpmix 4 looks for this one here, and 5 in the app. */
    infos_add(about, PMIX_PSET_NAME, psets->items[0], PMIX_STRING);
}

/* libpmix needs half a kilobyte for each key, so in a large job of one program it knows only the
 * host of another node's rank. */
static void describe_remote_ranks(struct infos *infos, const struct job_spec *spec,
                                  const struct node_layout *layout)
{
    const uint32_t described_max = 16384;
    if (spec->map.size > described_max && spec->app_count == 1)
        return;
    uint16_t *local_ranks = memory_zeroed(spec->node_names.count, sizeof *local_ranks);
    for (pmix_rank_t rank = 0; rank < spec->map.size; rank++) {
        uint32_t node = rankmap_node_of(&spec->map, rank);
        if (node == host.node->id)
            continue;
        struct infos about = {0};
        infos_add(&about, PMIX_RANK, &rank, PMIX_PROC_RANK);
        infos_add_u32(&about, PMIX_APPNUM, job_spec_appnum(spec, rank));
        infos_add_u32(&about, PMIX_NODEID, layout->indexes[node]);
        infos_add(&about, PMIX_LOCAL_RANK, &local_ranks[node], PMIX_UINT16);
        if (spec->id == 0)
            infos_add(&about, PMIX_NODE_RANK, &local_ranks[node], PMIX_UINT16);
        local_ranks[node]++;
        describe_psets(&about, spec, rank);
        infos_nest(infos, PMIX_PROC_DATA, &about);
    }
    free(local_ranks);
}

static void describe_rank(struct infos *infos, const struct job_spec *spec,
                          const struct node_layout *layout, pmix_rank_t rank, uint32_t local_rank)
{
    uint32_t appnum = job_spec_appnum(spec, rank);
    pmix_rank_t app_rank = rank;
    for (uint32_t i = 0; i < appnum; i++)
        app_rank -= spec->apps[i].size;

    struct infos about = {0};
    infos_add(&about, PMIX_RANK, &rank, PMIX_PROC_RANK); /* must come first */
    infos_add(&about, PMIX_GLOBAL_RANK, &rank, PMIX_PROC_RANK);
    infos_add(&about, PMIX_APP_RANK, &app_rank, PMIX_PROC_RANK);
    infos_add_u32(&about, PMIX_APPNUM, appnum);
    infos_add(&about, PMIX_LOCAL_RANK, &(uint16_t){(uint16_t)local_rank}, PMIX_UINT16);
    infos_add(&about, PMIX_NODE_RANK, &(uint16_t){(uint16_t)node_ranks_given++}, PMIX_UINT16);
    infos_add_u32(&about, PMIX_NODEID, layout->indexes[host.node->id]);
    infos_add(&about, PMIX_HOSTNAME, host.node->name, PMIX_STRING);
    describe_psets(&about, spec, rank);
    const char *cpus = node_topology_binding(host.node_topology, spec->id, local_rank)->cpus;
    if (cpus)
        describe_cpus(&about, cpus);
    infos_nest(infos, PMIX_PROC_DATA, &about);
}

static bool succeeded(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

int host_register_job(const struct job_spec *spec, struct error *err)
{
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(host.wireup, spec->id, &count);
    struct node_layout layout = lay_out(spec);
    struct infos infos = {0};
    describe_job(&infos, spec, &layout);
    describe_apps(&infos, spec);
    if (count > 0)
        describe_node(&infos, spec, &layout, ranks, count);
    for (uint32_t i = 0; i < count; i++)
        describe_rank(&infos, spec, &layout, ranks[i], i);
    describe_remote_ranks(&infos, spec, &layout);
    free(layout.indexes);
    buffer_free(&layout.names);
    buffer_free(&layout.ranks);
    buffer_free(&layout.local_ranks);

    pmix_proc_t name = host_name_of((struct proc){spec->id, 0});
    LEND_LOOP_LOCK();
    pmix_status_t status =
        PMIx_server_register_nspace(name.nspace, (int)count, infos.items, infos.count, NULL, NULL);
    for (uint32_t i = 0; i < count && succeeded(status); i++) {
        name.rank = ranks[i];
        status = PMIx_server_register_client(&name, geteuid(), getegid(), NULL, NULL, NULL);
    }
    infos_free(&infos);
    if (!succeeded(status))
        return error_set(err, "libpmix refuses the job: %s", PMIx_Error_string(status));
    return 0;
}

/* The ranks of a spawn that has failed may have been killed in a fence. */
static void fail_fence(void *arg, struct bytes id UNUSED, struct fence_arrival arrival)
{
    const uint32_t *job = arg;
    if (arrival.proc.job == *job && arrival.call & PMIX_HOST_CALL)
        calls_fail(arrival.call, PMIX_ERR_UNREACH);
}

void host_deregister_job(uint32_t job)
{
    wireup_each_in_fence(host.wireup, fail_fence, &job);
    calls_run_finishers(NULL); /* that of the job's spawn may be among them */
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(host.wireup, job, &count);
    for (uint32_t i = 0; i < count; i++)
        clients_forget((struct proc){job, ranks[i]});
    char *directory = directory_of(job);
    scratch_remove_tree(directory);
    free(directory);
    pmix_proc_t name = host_name_of((struct proc){job, 0});
    LEND_LOOP_LOCK();
    PMIx_server_deregister_nspace(name.nspace, NULL, NULL);
}
