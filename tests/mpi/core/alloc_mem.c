/* The large blocks of MPI_Alloc_mem and of malloc, which are used again after they have been freed.
 */
#include "tests/mpi/queries.h"
#include "tests/mpi/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    STEP = 64 * KIB,
};

/* Not inlined, since gcc 12 then takes the result for the address of `block`. */
__attribute__((noinline)) static char *allocate(size_t length)
{
    char *block = NULL;
    MPI_Alloc_mem((MPI_Aint)length, MPI_INFO_NULL, &block);
    return block;
}

static char *allocate_filled(size_t length, char byte)
{
    char *block = allocate(length);
    memset(block, byte, length);
    return block;
}

CASE(blocks_of_mixed_sizes_never_overlap, 1)
{
    struct {
        char *base;
        size_t length;
    } live[20] = {0};
    for (int round = 0; round < 300; round++) {
        int i = round < 280 ? (int)random_below(COUNT_OF(live)) : round - 280;
        for (size_t at = 0; at < live[i].length; at += STEP)
            CHECK(live[i].base[at] == i && live[i].base[live[i].length - 1 - at] == i);
        MPI_Free_mem(live[i].base);
        live[i].length = round < 280 ? 100 * KIB + random_below(MIB) : 0;
        live[i].base = round < 280 ? allocate(live[i].length) : NULL;
        for (size_t at = 0; at < live[i].length; at += STEP)
            live[i].base[at] = live[i].base[live[i].length - 1 - at] = (char)i;
    }
}

CASE(a_block_that_is_used_again_can_be_a_window, 2)
{
    for (int round = 0; round < 3; round++) {
        char *block = allocate(200L * KIB);
        block[5] = 0;
        MPI_Win win;
        MPI_Win_create(block, 200L * KIB, 1, MPI_INFO_NULL, WORLD, &win);
        MPI_Win_fence(0, win);
        MPI_Put(&(char){(char)(round + 1)}, 1, MPI_CHAR, next_rank(), 5, 1, MPI_CHAR, win);
        MPI_Win_fence(0, win);
        CHECK_EQUAL(block[5], round + 1);
        MPI_Win_free(&win);
        MPI_Free_mem(block);
    }
}

static void expect_no_new_pages(void)
{
    long before = page_faults();
    for (size_t round = 0; round < 100; round++)
        MPI_Free_mem(allocate_filled(MIB - round, 1));
    CHECK(page_faults() - before < 10 * MIB / getpagesize());
}

/* The bytes of the node's file that this process has mapped. */
static size_t mapped_bytes(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    size_t total = 0;
    for (char line[512]; fgets(line, sizeof line, maps);) {
        char *rest;
        size_t start = strtoul(line, &rest, 16);
        if (strstr(line, "memfd:volley"))
            total += strtoul(rest + 1, NULL, 16) - start;
    }
    fclose(maps);
    return total;
}

static void expect_to_keep_at_most(size_t most)
{
    char *blocks[100];
    size_t before = mapped_bytes();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = allocate((i + 1) * MIB / 4);
    CHECK(mapped_bytes() - before > 1000L * MIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        MPI_Free_mem(blocks[i]);
    CHECK(mapped_bytes() <= before + most);
}

/* The child must not be given the block that the parent has freed, and may take again. */
static void expect_a_child_to_get_other_memory(void)
{
    MPI_Free_mem(allocate_filled(MIB, 1));
    pid_t child = fork();
    if (child == 0)
        _exit(MPI_Free_mem(allocate_filled(MIB, 2)));
    char *block = allocate_filled(MIB, 3);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(block[0] == 3 && memcmp(block, block + 1, MIB - 1) == 0);
    MPI_Free_mem(block);
}

BARE_CASE(freed_blocks_are_kept_within_a_limit)
{
    case_start_mpi();
    expect_no_new_pages();
    expect_to_keep_at_most(128L * MIB);
    expect_a_child_to_get_other_memory();
    MPI_Finalize();
}

/* As mpi4py does for an object: the pickled copy, the receive buffer and the new object. */
static void use_three_heap_buffers(void)
{
    char *buffers[3];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = malloc(MIB);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        CHECK(buffers[i]);
        explicit_bzero(buffers[i], MIB);
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free(buffers[i]);
}

BARE_CASE(freed_heap_buffers_keep_their_pages)
{
    case_start_mpi();
    long before = page_faults();
    for (int round = 0; round < 50; round++)
        use_three_heap_buffers();
    /* A sanitizer's malloc holds freed blocks back on purpose. */
    CHECK(has_sanitizer_malloc() || page_faults() - before < 10 * MIB / getpagesize());
    MPI_Finalize();
}

/* They come from the heap, where glibc would find no place for an aligned one again. */
BARE_CASE(the_blocks_of_a_lone_rank_keep_their_pages)
{
    case_start_mpi();
    long before = page_faults();
    for (int round = 0; round < 500; round++)
        MPI_Free_mem(allocate_filled(200000, 1));
    CHECK(has_sanitizer_malloc() || page_faults() - before < MIB / getpagesize());
    MPI_Finalize();
}

/* As under a cgroup's limit, which a test cannot set. A sanitiser's own memory would exceed it. */
BARE_CASE(fewer_blocks_are_kept_under_a_limit_on_memory)
{
    size_t most = 128L * MIB;
    /* A sanitizer's own mappings are past any limit. */
    if (!has_sanitizer_malloc()) {
        struct rlimit limit = {512L * MIB, 512L * MIB};
        CHECK(setrlimit(RLIMIT_DATA, &limit) == 0);
        most = limit.rlim_cur / 32;
    }
    case_start_mpi();
    expect_to_keep_at_most(most);
    MPI_Finalize();
}
