/* Starts libpmix, and is the table through which the proxy reaches it. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DESCRIPTORS_PER_CLIENT = 3, /* two of the relay, and libpmix's */
    SPARE_DESCRIPTORS = 64,
};

struct pmix_host_context host;

/* Later versions of libpmix copy a longer table than our header may know. */
static struct {
    pmix_server_module_t table;
    void *later_upcalls[32];
} upcalls;

/* Once a process has threads, each doubling of its descriptor table stalls for milliseconds. */
static void make_room_for_descriptors(void)
{
    uint32_t count;
    wireup_local_ranks(host.wireup, 0, &count);
    int highest = (int)count * 2 * DESCRIPTORS_PER_CLIENT + SPARE_DESCRIPTORS;
    int fd = count > 4 ? fcntl(host.node->starter.null_fd, F_DUPFD_CLOEXEC, highest) : -1;
    if (fd >= 0)
        close(fd);
}

static void describe_server(struct infos *infos)
{
    const struct node *node = host.node;
    infos_add(infos, PMIX_SERVER_NSPACE,
              job_namespace(job_table_job(&node->job_table, 0), JOB_SERVERS).text, PMIX_STRING);
    infos_add(infos, PMIX_SERVER_RANK, &node->id, PMIX_PROC_RANK);
    infos_add(infos, PMIX_HOSTNAME, node->name, PMIX_STRING);
    infos_add_flag(infos, PMIX_HOSTNAME_KEEP_FQDN);
    infos_add(infos, PMIX_SERVER_TMPDIR, node->scratch.path, PMIX_STRING);
    infos_add(infos, PMIX_SYSTEM_TMPDIR, node->scratch.path, PMIX_STRING);
}

static pmix_status_t init_server(const struct infos *infos)
{
    LEND_LOOP_LOCK();
    return PMIx_server_init(&upcalls.table, infos->items, infos->count);
}

static int start(const struct pmix_host_context *context, struct error *err)
{
    host = *context;
    static pmix_topology_t topology = {.source = "hwloc"};
    topology.topology = node_topology_hwloc(host.node_topology, err);
    if (!topology.topology || loop_lock_start(host.node->loop, err) < 0)
        return -1;
    clients_fill(&upcalls.table);
    collectives_fill(&upcalls.table);
    modex_fill(&upcalls.table);
    names_fill(&upcalls.table);
    spawn_fill(&upcalls.table);
    queries_fill(&upcalls.table);
    events_fill(&upcalls.table);

    /* What clients were told before they started. */
    setenv("PMIX_MCA_gds", "hash", 1);
    setenv("PMIX_MCA_psec", "native", 1);
    /* They accept every request to monitor, also those that nothing then acts on. */
    setenv("PMIX_MCA_psensor", "^heartbeat,file", 0);
    make_room_for_descriptors();

    struct infos infos = {0};
    describe_server(&infos);
    infos_add_flag(&infos, PMIX_SERVER_SHARE_TOPOLOGY);
    /* Loaded as a pointer, since loading it by its type would copy the whole topology. */
    infos_add(&infos, PMIX_TOPOLOGY2, &topology, PMIX_POINTER);
    infos.items[infos.count - 1].value.type = PMIX_TOPO;
    pmix_status_t status = init_server(&infos);
    infos.count--;
    infos_free(&infos);
    return status == PMIX_SUCCESS ? 0 : error_set(err, "libpmix: %s", PMIx_Error_string(status));
}

static int prepare_rank(struct proc proc, struct strings *env, struct error *err)
{
    pmix_proc_t name = host_name_of(proc);
    char **added = NULL;
    LEND_LOOP_LOCK();
    pmix_status_t status = PMIx_server_setup_fork(&name, &added);
    for (char **entry = added; entry && *entry; entry++)
        strings_adopt(env, *entry);
    free(added);
    return status == PMIX_SUCCESS ? 0 : error_set(err, "libpmix: %s", PMIx_Error_string(status));
}

static int find_port(struct proc proc, uint16_t *port, struct error *err)
{
    static const char loopback[] = ";tcp4://127.0.0.1:";
    struct strings env = {0};
    uint32_t number = 0;
    int result = prepare_rank(proc, &env, err);
    for (size_t i = 0; i < env.count && number == 0; i++) {
        const char *address = strstr(env.items[i], loopback);
        if (address && text_after(env.items[i], "PMIX_SERVER_URI"))
            text_to_number(address + strlen(loopback), UINT16_MAX, &number);
    }
    strings_free(&env);
    *port = (uint16_t)number;
    if (result == 0 && number == 0)
        return error_set(err, "libpmix does not listen on 127.0.0.1; unset any PMIX_MCA_ptl_*");
    return result;
}

static enum rank_use remove_rank(struct proc proc)
{
    modex_note_exit();
    return clients_use(proc);
}

static void deliver(const struct message *message)
{
    if (message->type == MESSAGE_MODEX_REQUEST || message->type == MESSAGE_MODEX_REPLY)
        modex_deliver(message);
    else
        events_deliver(message);
}

const struct pmix_host_module pmix_host_module = {
    .start = start,
    .add_job = host_register_job,
    .remove_job = host_deregister_job,
    .find_port = find_port,
    .prepare_rank = prepare_rank,
    .remove_rank = remove_rank,
    .use = clients_use,
    .deliver = deliver,
    .answer = calls_answer,
    .has_calls = calls_pending,
};
