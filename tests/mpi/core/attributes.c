/* Attributes, and the callbacks that copy and delete them. */
#include "tests/mpi/case.h"

/* What the callbacks of one test have seen, and what they are to return. */
struct journal {
    int *deleted[8];
    int deletions;
    int result;
};

static int numbers[4];

static int copy_next(MPI_Comm comm, int keyval, void *state, void *in, void *out, int *flag)
{
    CHECK(comm != MPI_COMM_NULL && keyval != MPI_KEYVAL_INVALID);
    *(int **)out = (int *)in + 1;
    *flag = true;
    return ((struct journal *)state)->result;
}

static int record(struct journal *journal, void *value)
{
    if (journal->result == MPI_SUCCESS)
        journal->deleted[journal->deletions++] = value;
    return journal->result;
}

static void *value_on(MPI_Comm comm, int keyval)
{
    void *value;
    int flag;
    MPI_Comm_get_attr(comm, keyval, &value, &flag);
    return flag ? value : NULL;
}

static int record_comm(MPI_Comm comm, int keyval, void *value, void *state)
{
    CHECK(value_on(comm, keyval) == value);
    return record(state, value);
}

static int record_type(MPI_Datatype type, int keyval, void *value, void *state)
{
    CHECK(type != MPI_DATATYPE_NULL && keyval != MPI_KEYVAL_INVALID);
    return record(state, value);
}

CASE(attributes_are_copied_replaced_and_deleted_newest_first, 1)
{
    struct journal journal = {0};
    int keys[3];
    MPI_Comm_create_keyval(copy_next, record_comm, &keys[0], &journal);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, record_comm, &keys[1], &journal);
    MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, &keys[2], NULL);
    MPI_Comm comm, copy;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, keys[0], &numbers[3]);
    MPI_Comm_set_attr(comm, keys[0], &numbers[0]);
    CHECK(journal.deletions == 1 && journal.deleted[0] == &numbers[3]);
    MPI_Comm_set_attr(comm, keys[1], &numbers[2]);
    MPI_Attr_put(comm, keys[2], &numbers[3]);

    MPI_Comm_dup(comm, &copy);
    CHECK(value_on(copy, keys[0]) == &numbers[1]);
    CHECK(value_on(copy, keys[1]) == &numbers[2]);
    CHECK(value_on(copy, keys[2]) == NULL);
    int *value;
    int flag;
    MPI_Attr_get(comm, keys[2], &value, &flag);
    CHECK(flag && value == &numbers[3]);
    MPI_Attr_delete(comm, keys[2]);
    CHECK(value_on(comm, keys[2]) == NULL);
    MPI_Comm_delete_attr(comm, keys[1]);
    CHECK(journal.deletions == 2 && value_on(comm, keys[1]) == NULL);

    for (int i = 0; i < 3; i++) {
        (i < 2 ? MPI_Comm_free_keyval : MPI_Keyval_free)(&keys[i]);
        CHECK_EQUAL(keys[i], MPI_KEYVAL_INVALID);
    }
    MPI_Comm_free(&copy);
    CHECK(journal.deleted[2] == &numbers[2] && journal.deleted[3] == &numbers[1]);
    MPI_Comm_free(&comm);
    CHECK_EQUAL(journal.deletions, 5);
}

CASE(a_failing_callback_fails_the_call_with_its_own_code, 1)
{
    struct journal journal = {.result = MPI_ERR_QUOTA};
    int key;
    MPI_Comm_create_keyval(copy_next, record_comm, &key, &journal);
    MPI_Comm comm, copy;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_set_attr(comm, key, &numbers[0]);
    CHECK_EQUAL(MPI_Comm_dup(comm, &copy), MPI_ERR_QUOTA);
    CHECK(copy == MPI_COMM_NULL);
    CHECK_EQUAL(MPI_Comm_set_attr(comm, key, &numbers[1]), MPI_ERR_QUOTA);
    CHECK_EQUAL(MPI_Comm_free(&comm), MPI_ERR_QUOTA);
    CHECK(value_on(comm, key) == &numbers[0]);
    journal.result = MPI_SUCCESS;
    CHECK_EQUAL(MPI_Comm_free(&comm), MPI_SUCCESS);
    MPI_Comm_free_keyval(&key);
}

CASE(datatypes_have_attributes, 1)
{
    struct journal journal = {0};
    int key;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, record_type, &key, &journal);
    MPI_Type_set_attr(MPI_INT, key, &numbers[1]);
    MPI_Datatype copy;
    MPI_Type_dup(MPI_INT, &copy);
    void *value;
    int flag;
    MPI_Type_get_attr(copy, key, &value, &flag);
    CHECK(flag && value == &numbers[1]);
    MPI_Type_free(&copy);
    CHECK_EQUAL(journal.deletions, 1);
    MPI_Type_delete_attr(MPI_INT, key);
    CHECK_EQUAL(journal.deletions, 2);

    CHECK_REFUSED(MPI_Comm_set_attr(WORLD, key, NULL), MPI_ERR_KEYVAL, "another kind");
    CHECK_REFUSED(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL, "another kind");
    MPI_Type_free_keyval(&key);
    CHECK_REFUSED(MPI_Type_set_attr(MPI_INT, key, NULL), MPI_ERR_KEYVAL, "MPI_KEYVAL_INVALID");
}

CASE(predefined_attributes_can_only_be_read, 1)
{
    CHECK_EQUAL(*(int *)value_on(WORLD, MPI_TAG_UB), INT32_MAX);
    CHECK_EQUAL(*(int *)value_on(WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQUAL(*(int *)value_on(WORLD, MPI_HOST), MPI_PROC_NULL);
    CHECK(value_on(WORLD, MPI_WTIME_IS_GLOBAL));
    CHECK_REFUSED(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL, "predefined");
    CHECK_REFUSED(MPI_Comm_delete_attr(WORLD, MPI_IO), MPI_ERR_KEYVAL, "predefined");
}
