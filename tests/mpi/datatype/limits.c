/* Types that are huge or deeply nested. */
#include "tests/mpi/datatype/model.h"

#include <pthread.h>
#include <string.h>

/* Sends COUNT bytes to ourselves, into one element of TYPE. */
static void fill(void *buffer, MPI_Datatype type, const void *bytes, int count)
{
    MPI_Sendrecv(bytes, count, MPI_BYTE, 0, 0, buffer, 1, type, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
}

CASE(a_huge_vector_is_committed_at_once, 1)
{
    const MPI_Count blocks = (MPI_Count)1 << 40;
    MPI_Datatype type;
    MPI_Type_vector_c(blocks, 1, 2, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    char buffer[] = "......";
    fill(buffer, type, "abc", 3);
    CHECK(strcmp(buffer, "a.b.c.") == 0);

    int narrow;
    MPI_Count wide;
    MPI_Type_size(type, &narrow);
    CHECK_EQUAL(narrow, MPI_UNDEFINED);
    MPI_Type_size_x(type, &wide);
    CHECK_EQUAL(wide, blocks);
    MPI_Pack_size_c(3, type, WORLD, &wide);
    CHECK_EQUAL(wide, 3 * blocks);

    MPI_Status status = {0};
    MPI_Status_set_elements_c(&status, type, 5 * blocks);
    MPI_Get_count(&status, type, &narrow);
    CHECK_EQUAL(narrow, 5);
    MPI_Get_elements(&status, type, &narrow);
    CHECK_EQUAL(narrow, MPI_UNDEFINED);
    MPI_Get_elements_c(&status, type, &wide);
    CHECK_EQUAL(wide, 5 * blocks);
    MPI_Status_set_elements_x(&status, type, 7 * blocks);
    MPI_Get_elements_x(&status, type, &wide);
    CHECK_EQUAL(wide, 7 * blocks);

    MPI_Count lb;
    MPI_Type_get_extent_x(type, &lb, &wide);
    CHECK(lb == 0 && wide == 2 * blocks - 1);
    MPI_Type_get_true_extent_x(type, &lb, &wide);
    CHECK(lb == 0 && wide == 2 * blocks - 1);
    MPI_Type_free(&type);
}

CASE(a_huge_subarray_is_committed_at_once, 1)
{
    int sizes[] = {1 << 24, 1 << 24, 3};
    int lengths[] = {1 << 23, 1 << 23, 2};
    int starts[] = {0, 0, 1};
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    char buffer[] = "......";
    fill(buffer, type, "abc", 3);
    CHECK(strcmp(buffer, ".ab.c.") == 0);
    MPI_Type_free(&type);
}

CASE(a_type_that_is_used_twice_is_compiled_once, 1)
{
    MPI_Datatype type = MPI_CHAR;
    for (int level = 0; level < 50; level++) {
        MPI_Datatype halves[] = {type, type};
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, (2L << level) + 1}, halves, &type);
        free_if_derived(halves);
    }
    MPI_Type_commit(&type);
    char buffer[] = "..........";
    fill(buffer, type, "abcd", 4);
    CHECK(strcmp(buffer, "a..b.c..d.") == 0);
    MPI_Type_free(&type);
}

enum {
    DEPTH = 20000
};

static void *use_deep_type(void *result)
{
    MPI_Datatype type = MPI_SHORT;
    for (int level = 0; level < DEPTH; level++) {
        MPI_Datatype parts[] = {type, MPI_CHAR};
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 3 + 2L * level}, parts, &type);
        free_if_derived(parts);
    }
    MPI_Type_commit(&type);
    char *memory = case_allocate(2 * DEPTH + 2, 1);
    for (int level = 0; level < DEPTH; level++)
        memory[3 + 2 * level] = (char)level;
    int position = 0;
    MPI_Pack(memory, 1, type, result, DEPTH + 2, &position, WORLD);
    MPI_Status status = {0};
    MPI_Status_set_elements(&status, type, 3);
    MPI_Get_count(&status, MPI_BYTE, &position);
    CHECK_EQUAL(position, 4);
    MPI_Type_free(&type);
    return NULL;
}

BARE_CASE(nesting_does_not_use_the_stack)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    char *packed = case_allocate(DEPTH + 2, 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, use_deep_type, packed) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    for (int level = 0; level < DEPTH; level++)
        CHECK_EQUAL(packed[2 + level], (char)level);
    MPI_Finalize();
}
