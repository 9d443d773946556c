/* pmix_spy: preloaded, it says on stderr what a client asks of libpmix's server. SPY_SOURCE
 * replaces the source of a topology, and if it is empty makes loading one fail. */
#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(dlopen("libpmix.so.2", RTLD_NOW), #function))

static bool is_set(const char *key, const pmix_info_t *infos, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(infos[i].key, key) == 0)
            return infos[i].value.data.flag;
    }
    return false;
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    fprintf(stderr, "spy: %s\n", is_set(PMIX_COLLECT_DATA, info, ninfo) ? "collect" : "fence");
    return REAL(PMIx_Fence_nb)(procs, nprocs, info, ninfo, cbfunc, cbdata);
}

pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                       size_t ninfo, pmix_value_t **val)
{
    if (strncmp(key, "volley.", strlen("volley.")) == 0)
        fprintf(stderr, "spy: get %s\n", key);
    return REAL(PMIx_Get)(proc, key, info, ninfo, val);
}

pmix_status_t PMIx_Load_topology(pmix_topology_t *topo)
{
    fprintf(stderr, "spy: topology\n");
    char *source = getenv("SPY_SOURCE");
    if (source && !*source)
        return PMIX_ERR_NOT_SUPPORTED;
    pmix_status_t status = REAL(PMIx_Load_topology)(topo);
    if (source)
        topo->source = source;
    return status;
}
