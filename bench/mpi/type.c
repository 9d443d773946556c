/*
 * Derived datatypes: a ping-pong with one, packing and unpacking it, and making it (create, commit
 * and free). The size is that of the packed data.
 */
#include "bench.h"

#include <stdio.h>

enum {
    LONG_BLOCK = 50,
    FACE_DEPTH = 2,
    FACE_ROW = 10,
    GRID_DEPTH = 16,
    RECORD_WORDS = 5,
    RECORD_USED = 4
};

/* Each shape has blocks of doubles in rising order, so one function can say where block i is. */
struct shape {
    const char *name;
    void (*create)(int blocks, MPI_Datatype *type);
    int (*start)(int block);
    int (*length)(int block);
    int mean_length;
};

static struct {
    int blocks, *starts, *lengths;
    char *packed;
    int packed_bytes;
} layout;

static int one_word(int block)
{
    (void)block;
    return 1;
}

static int column_start(int block)
{
    return 4 * block;
}

static void create_column(int count, MPI_Datatype *type)
{
    MPI_Type_vector(count, 1, column_start(1), MPI_DOUBLE, type);
}

static int rows_start(int block)
{
    return (LONG_BLOCK + 14) * block;
}

static int rows_length(int block)
{
    (void)block;
    return LONG_BLOCK;
}

static void create_rows(int count, MPI_Datatype *type)
{
    MPI_Type_vector(count, LONG_BLOCK, rows_start(1), MPI_DOUBLE, type);
}

/* Irregular, as a list of mesh points is. */
static int scattered_start(int block)
{
    return 8 * block + (int)((unsigned)block * 2654435761U >> 30);
}

static int scattered_length(int block)
{
    return 1 + (block + block / 3) % 3;
}

static void create_indexed(int count, MPI_Datatype *type)
{
    MPI_Type_indexed(count, layout.lengths, layout.starts, MPI_DOUBLE, type);
}

static void create_indexed_block(int count, MPI_Datatype *type)
{
    MPI_Type_create_indexed_block(count, 1, layout.starts, MPI_DOUBLE, type);
}

static int face_start(int block)
{
    return GRID_DEPTH * block;
}

static int face_length(int block)
{
    (void)block;
    return FACE_DEPTH;
}

static void create_face(int count, MPI_Datatype *type)
{
    int sizes[] = {count / FACE_ROW, FACE_ROW, GRID_DEPTH};
    int face[] = {count / FACE_ROW, FACE_ROW, FACE_DEPTH};

    MPI_Type_create_subarray(3, sizes, face, (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, type);
}

static int record_start(int block)
{
    return RECORD_WORDS * block;
}

static int record_length(int block)
{
    (void)block;
    return RECORD_USED;
}

/* An array of records with three doubles, two ints, and a field that is not sent. */
static void create_records(int count, MPI_Datatype *type)
{
    MPI_Datatype fields, record;

    MPI_Type_create_struct(2, (int[]){3, 2}, (MPI_Aint[]){0, 3 * sizeof(double)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &fields);
    MPI_Type_create_resized(fields, 0, RECORD_WORDS * sizeof(double), &record);
    MPI_Type_contiguous(count, record, type);
    MPI_Type_free(&record);
    MPI_Type_free(&fields);
}

static int contiguous_start(int block)
{
    return block;
}

static void create_contiguous(int count, MPI_Datatype *type)
{
    MPI_Type_contiguous(count, MPI_DOUBLE, type);
}

static void prepare_shape(struct run *run)
{
    const struct shape *shape = run->variant;

    layout.blocks = run->words / shape->mean_length;
    layout.starts = run_allocate(run, layout.blocks * sizeof(int));
    layout.lengths = run_allocate(run, layout.blocks * sizeof(int));
    for (int block = 0; block < layout.blocks; block++) {
        layout.starts[block] = shape->start(block);
        layout.lengths[block] = shape->length(block);
    }
    run_allocate_buffers(run, shape->start(layout.blocks));
    shape->create(layout.blocks, &run->type);
    MPI_Type_commit(&run->type);
    MPI_Pack_size(1, run->type, WORLD, &layout.packed_bytes);
    layout.packed = run_allocate(run, layout.packed_bytes);
}

/* The blocks hold owner's data, and the gaps are untouched. */
static bool holds_shape(const struct run *run, int owner)
{
    int at = 0;

    for (int block = 0; block < layout.blocks; block++) {
        for (; at < layout.starts[block]; at++)
            if (run->in[at] != 0)
                return false;
        if (!holds(run, run->in + at, layout.lengths[block], owner, at))
            return false;
        at += layout.lengths[block];
    }
    return true;
}

static void send_shape(struct run *run)
{
    produce(run, run->out, 0, run->buffer_words);
    MPI_Send(run->out, 1, run->type, peer, TAG_DATA, WORLD);
}

static void shape_pingpong_step(struct run *run)
{
    if (leader)
        send_shape(run);
    MPI_Recv(run->in, 1, run->type, peer, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
    consume(run->in, run->buffer_words);
    if (!leader)
        send_shape(run);
}

static bool shape_arrived(struct run *run)
{
    return holds_shape(run, peer);
}

static void pack_step(struct run *run)
{
    int packed = 0, unpacked = 0;

    produce(run, run->out, 0, run->buffer_words);
    MPI_Pack(run->out, 1, run->type, layout.packed, layout.packed_bytes, &packed, WORLD);
    MPI_Unpack(layout.packed, packed, &unpacked, run->in, 1, run->type, WORLD);
}

static bool pack_correct(struct run *run)
{
    return holds_shape(run, rank);
}

static void commit_step(struct run *run)
{
    const struct shape *shape = run->variant;

    MPI_Type_free(&run->type);
    shape->create(layout.blocks, &run->type);
    MPI_Type_commit(&run->type);
}

static bool commit_correct(struct run *run)
{
    pack_step(run);
    run->done++;
    return pack_correct(run);
}

void type_rows(void)
{
    static const struct shape shapes[] = {
        {"contiguous", create_contiguous, contiguous_start, one_word, 1},
        {"column", create_column, column_start, one_word, 1},
        {"rows", create_rows, rows_start, rows_length, LONG_BLOCK},
        {"indexed", create_indexed, scattered_start, scattered_length, 2},
        {"indexed-block", create_indexed_block, scattered_start, one_word, 1},
        {"subarray", create_face, face_start, face_length, FACE_DEPTH},
        {"struct", create_records, record_start, record_length, RECORD_USED},
    };
    const struct {
        const char *name;
        const int *sizes;
        struct method method;
    } uses[] = {
        {"send",
         SIZES(800, 24000, 400000),
         {.prepare = prepare_shape,
          .step = shape_pingpong_step,
          .correct = shape_arrived,
          .paired = true,
          .metric = HALF_TRIP}},
        {"pack",
         SIZES(800, 80000),
         {.prepare = prepare_shape, .step = pack_step, .correct = pack_correct}},
        {"commit",
         SIZES(800, 80000),
         {.prepare = prepare_shape, .step = commit_step, .correct = commit_correct}},
    };

    for (size_t use = 0; use < LENGTH(uses); use++)
        for (size_t i = 0; i < LENGTH(shapes); i++) {
            char name[64];
            snprintf(name, sizeof name, "%s-%s", uses[use].name, shapes[i].name);
            bench_rows(name, &uses[use].method, &shapes[i], uses[use].sizes);
        }
}
