/*
 * File access. All ranks work on one file of the working directory, which stays in the page
 * cache. The size is what each rank moves in a call. Each rank has a block of its own, or in the
 * "strided" rows a view of pieces that alternate with those of the other ranks.
 */
#include "bench.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PIECE_WORDS = 25,
    CALLS_BETWEEN_SEEKS = 16
};

struct file_access {
    void (*call)(struct run *);
    bool reads;
    bool strided;
    bool any_order; /* the blocks may be in any order */
};

static char file_path[32];
static MPI_File file;
static double *file_copy;

#define WRITTEN(run) (run)->out, (run)->words, MPI_DOUBLE
#define READ(run) (run)->in, (run)->words, MPI_DOUBLE

static void require(bool condition)
{
    if (condition)
        return;
    perror(file_path);
    exit(1);
}

static MPI_Offset own_offset(const struct run *run)
{
    const struct file_access *access = run->variant;

    return access->strided ? 0 : (MPI_Offset)rank * run->size;
}

/* Where word i of the block with this number is in the file. */
static size_t word_in_file(const struct run *run, int block, size_t i)
{
    const struct file_access *access = run->variant;

    if (!access->strided)
        return (size_t)block * run->words + i;
    return (i / PIECE_WORDS * ranks + block) * PIECE_WORDS + i % PIECE_WORDS;
}

static void set_view(struct run *run)
{
    MPI_Offset start = (MPI_Offset)sizeof(double) * PIECE_WORDS * rank;

    MPI_File_set_view(file, start, MPI_DOUBLE, run->type, "native", MPI_INFO_NULL);
}

static void open_file(struct run *run)
{
    MPI_File_open(WORLD, file_path, MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    if (run->type != MPI_DATATYPE_NULL)
        set_view(run);
}

static void prepare_file(struct run *run)
{
    const struct file_access *access = run->variant;
    int process = getpid();

    MPI_Bcast(&process, 1, MPI_INT, 0, WORLD);
    snprintf(file_path, sizeof file_path, "mpi-bench.%d.data", process);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    file = MPI_FILE_NULL;
    run->constant = access->reads;
    run_allocate_buffers(run, run->words);
    file_copy = run_allocate(run, (size_t)ranks * run->size);
    if (access->strided) {
        MPI_Type_vector(run->words / PIECE_WORDS, PIECE_WORDS, PIECE_WORDS * ranks, MPI_DOUBLE,
                        &run->type);
        MPI_Type_commit(&run->type);
    }
}

static void close_file(void)
{
    if (file != MPI_FILE_NULL)
        MPI_File_close(&file);
    MPI_Barrier(WORLD);
}

/* Gives the file its contents without the library: what is to be read, or else zeros. */
static void reset_contents(struct run *run)
{
    const struct file_access *access = run->variant;
    ssize_t bytes = (ssize_t)ranks * run->size;

    close_file();
    if (rank != 0)
        return;
    for (int owner = 0; owner < ranks; owner++)
        for (int i = 0; i < run->words; i++)
            file_copy[word_in_file(run, owner, i)] = access->reads ? pattern(owner, i) : 0;
    int fd = open(file_path, O_WRONLY | O_CREAT, 0600);
    require(fd >= 0 && write(fd, file_copy, bytes) == bytes && close(fd) == 0);
}

static void reset_and_open(struct run *run)
{
    reset_contents(run);
    MPI_Barrier(WORLD);
    open_file(run);
}

static void remove_file(struct run *run)
{
    (void)run;
    close_file();
    if (rank == 0)
        unlink(file_path);
}

static bool block_is_ours(const struct run *run, int block)
{
    for (int i = 0; i < run->words; i++)
        if (file_copy[word_in_file(run, block, i)] != expected(run, rank, i))
            return false;
    return true;
}

static bool file_correct(struct run *run)
{
    const struct file_access *access = run->variant;
    ssize_t bytes = (ssize_t)ranks * run->size;

    if (access->reads)
        return holds(run, run->in, run->words, rank, 0);
    close_file();
    int fd = open(file_path, O_RDONLY);
    require(fd >= 0 && read(fd, file_copy, bytes) == bytes && close(fd) == 0);
    for (int block = 0; block < ranks; block++)
        if ((block == rank || access->any_order) && block_is_ours(run, block))
            return true;
    return false;
}

static void file_step(struct run *run)
{
    const struct file_access *access = run->variant;

    if (!access->reads)
        produce(run, run->out, 0, run->words);
    access->call(run);
    if (access->reads)
        consume(run->in, run->words);
}

static void write_at(struct run *run)
{
    MPI_File_write_at(file, own_offset(run), WRITTEN(run), MPI_STATUS_IGNORE);
}

static void read_at(struct run *run)
{
    MPI_File_read_at(file, own_offset(run), READ(run), MPI_STATUS_IGNORE);
}

static void seek_and_write(struct run *run)
{
    MPI_File_seek(file, own_offset(run), MPI_SEEK_SET);
    MPI_File_write(file, WRITTEN(run), MPI_STATUS_IGNORE);
}

static void write_at_all(struct run *run)
{
    MPI_File_write_at_all(file, own_offset(run), WRITTEN(run), MPI_STATUS_IGNORE);
}

static void read_at_all(struct run *run)
{
    MPI_File_read_at_all(file, own_offset(run), READ(run), MPI_STATUS_IGNORE);
}

static void view_and_write(struct run *run)
{
    set_view(run);
    MPI_File_write_all(file, WRITTEN(run), MPI_STATUS_IGNORE);
}

/* Keeps the file small. */
static void rewind_now_and_then(const struct run *run)
{
    if (run->done % CALLS_BETWEEN_SEEKS == 0)
        MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
}

static void write_shared(struct run *run)
{
    rewind_now_and_then(run);
    MPI_File_write_shared(file, WRITTEN(run), MPI_STATUS_IGNORE);
}

static void write_ordered(struct run *run)
{
    rewind_now_and_then(run);
    MPI_File_write_ordered(file, WRITTEN(run), MPI_STATUS_IGNORE);
}

static void iwrite_at(struct run *run)
{
    MPI_Request request;

    MPI_File_iwrite_at(file, own_offset(run), WRITTEN(run), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void iread_at(struct run *run)
{
    MPI_Request request;

    MPI_File_iread_at(file, own_offset(run), READ(run), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void iwrite_at_all(struct run *run)
{
    MPI_Request request;

    MPI_File_iwrite_at_all(file, own_offset(run), WRITTEN(run), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The computation takes about as long as the write. They overlap only if a core is free. */
static void iwrite_and_compute(struct run *run)
{
    MPI_Request request;
    double value = 1;

    MPI_File_iwrite_at(file, own_offset(run), WRITTEN(run), &request);
    for (int i = 0; i < run->words / 2; i++)
        value = value * 0.5 + 1;
    consume(&value, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void open_write_close(struct run *run)
{
    open_file(run);
    write_at(run);
    MPI_File_close(&file);
}

static void open_read_close(struct run *run)
{
    MPI_File_open(WORLD, file_path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    read_at_all(run);
    MPI_File_close(&file);
}

void io_rows(void)
{
    struct method method = {.prepare = prepare_file,
                            .reset = reset_and_open,
                            .step = file_step,
                            .correct = file_correct,
                            .finish = remove_file};
    const int *two = SIZES(1000, 400000), *three = SIZES(200, 30000, 2000000);
    const struct {
        const char *name;
        const int *sizes;
        struct file_access access;
    } rows[] = {
        {"write-at", three, {.call = write_at}},
        {"read-at", three, {read_at, .reads = true}},
        {"write", SIZES(1000), {.call = seek_and_write}},
        {"write-at-all", three, {.call = write_at_all}},
        {"read-at-all", three, {read_at_all, .reads = true}},
        {"write-strided", two, {write_at, .strided = true}},
        {"read-strided", two, {read_at, .reads = true, .strided = true}},
        {"write-all-strided", two, {write_at_all, .strided = true}},
        {"read-all-strided", two, {read_at_all, .reads = true, .strided = true}},
        {"set-view-write-all", SIZES(8000), {view_and_write, .strided = true}},
        {"write-shared", SIZES(200, 30000), {write_shared, .any_order = true}},
        {"write-ordered", SIZES(200, 30000), {.call = write_ordered}},
        {"iwrite-at", two, {.call = iwrite_at}},
        {"iread-at", two, {iread_at, .reads = true}},
        {"iwrite-at-all", two, {.call = iwrite_at_all}},
        {"iwrite-overlap", SIZES(2000000), {.call = iwrite_and_compute}},
    };

    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, &method, &rows[i].access, rows[i].sizes);
    method.reset = reset_contents;
    bench_rows("open-write-close", &method, &(struct file_access){.call = open_write_close}, two);
    bench_rows("open-read-close", &method, &(struct file_access){open_read_close, .reads = true},
               SIZES(1000));
}
