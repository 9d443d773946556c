/* Loads the bootstrap plug-in of NVSHMEM that argv[1] names, as nvshmem_init would, and checks its
 * collectives. Prints "RANK SIZE". With a second argument, the last rank ends the job instead. */
#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INTERFACE_VERSION = 30000,
    WORDS = 3000, /* for each rank: more than one of PMI's values holds */
    EXIT_CODE = 7,
};

/* What a plug-in of that version fills in. */
struct bootstrap {
    int version;
    int rank;
    int size;
    int local_rank;
    int local_size;
    int (*allgather)(const void *own, void *all, int bytes, struct bootstrap *bootstrap);
    int (*alltoall)(const void *out, void *in, int bytes, struct bootstrap *bootstrap);
    int (*barrier)(struct bootstrap *bootstrap);
    void (*end_job)(int status);
    int (*finalize)(struct bootstrap *bootstrap);
    void *unused[3];
};

typedef int bootstrap_init(void *argument, struct bootstrap *bootstrap, int version);

/* conda-forge's PMIx plug-in was built with an old libpmix, which had this function. */
void pmix_value_load(pmix_value_t *value, const void *data, pmix_data_type_t type);
void pmix_value_load(pmix_value_t *value, const void *data, pmix_data_type_t type)
{
    PMIx_Value_load(value, data, type);
}

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

/* Between them, the words have every value of a byte. */
static uint32_t word(int from, int to, int index)
{
    return (uint32_t)((from * 100 + to) * WORDS + index) * 2654435761U;
}

static void check_collectives(struct bootstrap *bootstrap, int words)
{
    int count = bootstrap->size * words;
    int bytes = words * (int)sizeof(uint32_t);
    uint32_t *out = calloc((size_t)count, sizeof *out);
    uint32_t *in = calloc((size_t)count, sizeof *in);
    for (int i = 0; i < count; i++)
        out[i] = word(bootstrap->rank, i / words, i % words);

    require(bootstrap->allgather(out, in, bytes, bootstrap) == 0, "allgather");
    for (int i = 0; i < count; i++)
        require(in[i] == word(i / words, 0, i % words), "the result of allgather");
    require(bootstrap->alltoall(out, in, bytes, bootstrap) == 0, "alltoall");
    for (int i = 0; i < count; i++)
        require(in[i] == word(i / words, bootstrap->rank, i % words), "the result of alltoall");
    require(bootstrap->barrier(bootstrap) == 0, "barrier");
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin)
        require(false, dlerror());
    bootstrap_init *init = (bootstrap_init *)dlsym(plugin, "nvshmemi_bootstrap_plugin_init");
    struct bootstrap bootstrap = {0};
    require(init && init(NULL, &bootstrap, INTERFACE_VERSION) == 0, "init");

    if (argc > 2 && bootstrap.rank == bootstrap.size - 1)
        bootstrap.end_job(EXIT_CODE);
    check_collectives(&bootstrap, 1);
    check_collectives(&bootstrap, WORDS);
    printf("%d %d\n", bootstrap.rank, bootstrap.size);
    require(bootstrap.finalize(&bootstrap) == 0, "finalize");
    return 0;
}
