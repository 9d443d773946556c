/* topology: one node's hardware, loaded once, and the share of it that each rank gets.
 *
 * The code behind this header links with hwloc and is built as a module, which a proxy loads only
 * when it needs it. So it is reached through one table of functions. */
#pragma once

#include "base/buffer.h"
#include "job/inventory.h"
#include "job/warning.h"
#include "topology/policy/binding.h"

struct node_bindings {
    struct binding *ranks;
    uint32_t count;
    struct buffer warnings[WARNING_KIND_COUNT]; /* each is one line, or empty */
    struct claims *claims;                      /* or NULL */
};

struct topology;

struct topology_module {
    /* Includes I/O devices, and honours HWLOC_SYNTHETIC and HWLOC_XMLFILE. NULL: see ERR. */
    struct topology *(*load)(struct error *err);
    void (*destroy)(struct topology *topology);

    /* The hwloc_topology_t, whole: not cut down to our CPU mask. */
    void *(*hwloc)(const struct topology *topology);
    int (*write_xml)(const struct topology *topology, const char *path, struct error *err);

    /* The ranks that a ppr:N:OBJECT policy puts on this node, or -1. */
    int (*count_slots)(const struct topology *topology, const struct policy *policy,
                       struct error *err);

    /* An error says what the node has. Other jobs see the CPUs as taken until BINDINGS is freed. */
    int (*bind)(const struct topology *topology, const struct binding_request *request,
                struct node_bindings *bindings, struct error *err);
    void (*free_bindings)(struct node_bindings *bindings);

    /* Appends lines that show the node's cores and where each rank sits among them. */
    void (*draw)(const struct topology *topology, const char *host,
                 const struct binding_request *request, const struct node_bindings *bindings,
                 struct buffer *out);

    /* For a pool: the CPUs of our mask, and the GPUs that ENVP lets ranks see. */
    void (*take_inventory)(const struct topology *topology, char *const *envp,
                           struct inventory *inventory);

    /* For a job in a pool. The first narrows the mask to a list of CPUS. The second adds to ENV
     * what shows ranks only the GPUs of NAMES, which commas separate. */
    void (*keep_cpus)(struct topology *topology, const char *cpus);
    void (*select_gpus)(const struct topology *topology, const char *names, char *const *envp,
                        struct strings *env);
};

extern const struct topology_module topology_module;
