/*
 * Making and freeing communicators, groups, attributes, info objects and memory. For a
 * communicator, the size is the number of allreduces that it is used for; for attributes and info
 * objects, it is the number of keys.
 */
#include "bench.h"

struct constructor {
    const char *name;
    void (*create)(MPI_Comm *);
};

static void comm_dup(MPI_Comm *comm)
{
    MPI_Comm_dup(WORLD, comm);
}

static void comm_idup(MPI_Comm *comm)
{
    MPI_Request request;

    MPI_Comm_idup(WORLD, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void comm_split(MPI_Comm *comm)
{
    MPI_Comm_split(WORLD, rank / 2, -rank, comm);
}

static void comm_split_type(MPI_Comm *comm)
{
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, comm);
}

static MPI_Group reversed_group(void)
{
    MPI_Group world, reversed;

    MPI_Comm_group(WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{ranks - 1, 0, -1}}, &reversed);
    MPI_Group_free(&world);
    return reversed;
}

static void comm_create(MPI_Comm *comm)
{
    MPI_Group group = reversed_group();

    MPI_Comm_create(WORLD, group, comm);
    MPI_Group_free(&group);
}

static void comm_create_group(MPI_Comm *comm)
{
    MPI_Group group = reversed_group();

    MPI_Comm_create_group(WORLD, group, TAG_DATA, comm);
    MPI_Group_free(&group);
}

static void comm_cart(MPI_Comm *comm)
{
    int dimensions[2] = {0, 0};

    MPI_Dims_create(ranks, 2, dimensions);
    MPI_Cart_create(WORLD, 2, dimensions, (int[]){1, 1}, 0, comm);
}

static void comm_graph(MPI_Comm *comm)
{
    int before = (rank + ranks - 1) % ranks, after = (rank + 1) % ranks, weight = 1;

    MPI_Dist_graph_create_adjacent(WORLD, 1, &before, &weight, 1, &after, &weight, MPI_INFO_NULL, 0,
                                   comm);
}

static void comm_merge(MPI_Comm *comm)
{
    MPI_Comm half, inter;

    MPI_Comm_split(WORLD, leader, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, leader ? 1 : 0, TAG_DATA, &inter);
    MPI_Intercomm_merge(inter, !leader, comm);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void comm_step(struct run *run)
{
    const struct constructor *constructor = run->variant;
    MPI_Comm comm;
    int members, sum;

    constructor->create(&comm);
    MPI_Comm_size(comm, &members);
    for (int i = 0; i < run->size; i++) {
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        run->wrong |= sum != i * members;
    }
    MPI_Comm_free(&comm);
}

static void group_step(struct run *run)
{
    MPI_Group world, reversed = reversed_group();
    int translated;

    MPI_Comm_group(WORLD, &world);
    MPI_Group_translate_ranks(world, 1, &rank, reversed, &translated);
    run->wrong |= translated != ranks - 1 - rank;
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
}

static int *keyvals;

static void prepare_keyvals(struct run *run)
{
    MPI_Comm_dup(WORLD, &run->comm);
    keyvals = run_allocate(run, run->size * sizeof *keyvals);
    for (int i = 0; i < run->size; i++)
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyvals[i], NULL);
}

static void free_keyvals(struct run *run)
{
    for (int i = 0; i < run->size; i++)
        MPI_Comm_free_keyval(&keyvals[i]);
}

static void set_attributes(struct run *run)
{
    for (int i = 0; i < run->size; i++)
        MPI_Comm_set_attr(run->comm, keyvals[i], &keyvals[i]);
}

static void get_attributes(struct run *run)
{
    for (int i = 0; i < run->size; i++) {
        int *value, found;
        MPI_Comm_get_attr(run->comm, keyvals[i], (void *)&value, &found);
        run->wrong |= !found || value != &keyvals[i];
    }
}

static void attribute_step(struct run *run)
{
    set_attributes(run);
    get_attributes(run);
    for (int i = 0; i < run->size; i++)
        MPI_Comm_delete_attr(run->comm, keyvals[i]);
}

static void copy_attributes_step(struct run *run)
{
    MPI_Comm original = run->comm;

    MPI_Comm_dup(original, &run->comm);
    get_attributes(run);
    MPI_Comm_free(&original);
}

static void info_step(struct run *run)
{
    MPI_Info info;
    int count;

    MPI_Info_create(&info);
    for (int i = 0; i < run->size; i++)
        MPI_Info_set(info, (char[]){'k', (char)('a' + i), '\0'}, "true");
    MPI_Info_get_nkeys(info, &count);
    run->wrong |= count != run->size;
    MPI_Info_free(&info);
}

/* The memory is written, so that it does not pay to put off its page faults. */
static void memory_step(struct run *run)
{
    volatile char *memory;

    MPI_Alloc_mem(run->size, MPI_INFO_NULL, (void *)&memory);
    for (int at = 0; at < run->size; at += PAGE_BYTES)
        memory[at] = 1;
    MPI_Free_mem((void *)memory);
}

static void query_step(struct run *run)
{
    int own_rank, members, bytes;

    MPI_Comm_rank(WORLD, &own_rank);
    MPI_Comm_size(WORLD, &members);
    MPI_Type_size(MPI_DOUBLE, &bytes);
    run->wrong |= own_rank != rank || members != ranks || bytes != sizeof(double);
}

static void wtime_step(struct run *run)
{
    double first = MPI_Wtime();

    run->wrong |= MPI_Wtime() < first;
}

void object_rows(void)
{
    static const struct constructor constructors[] = {
        {"comm-dup", comm_dup},       {"comm-idup", comm_idup},
        {"comm-split", comm_split},   {"comm-split-type", comm_split_type},
        {"comm-create", comm_create}, {"comm-create-group", comm_create_group},
        {"comm-cart", comm_cart},     {"comm-graph", comm_graph},
        {"comm-merge", comm_merge},
    };
    const struct {
        const char *name;
        const int *sizes;
        struct method method;
    } rows[] = {
        {"group", SIZES(0), {.step = group_step}},
        {"attribute",
         SIZES(1, 30, 2000),
         {.prepare = prepare_keyvals, .step = attribute_step, .finish = free_keyvals}},
        {"attribute-get",
         SIZES(4),
         {.prepare = prepare_keyvals,
          .reset = set_attributes,
          .step = get_attributes,
          .finish = free_keyvals}},
        {"attribute-copy",
         SIZES(100),
         {.prepare = prepare_keyvals,
          .reset = set_attributes,
          .step = copy_attributes_step,
          .finish = free_keyvals}},
        {"info", SIZES(4), {.step = info_step}},
        {"alloc-mem", SIZES(100, 10000, 200000, 4 * MIB), {.step = memory_step}},
        {"rank-and-size", SIZES(0), {.step = query_step}},
        {"wtime", SIZES(0), {.step = wtime_step}},
    };

    for (size_t i = 0; i < LENGTH(constructors); i++)
        bench_rows(constructors[i].name, &(struct method){.step = comm_step}, &constructors[i],
                   i == 0 ? SIZES(0, 1, 10, 100) : SIZES(0, 10));
    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, &rows[i].method, NULL, rows[i].sizes);
}
