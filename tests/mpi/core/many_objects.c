/* So many objects that a cost which grows with their square would pass the time limit by far. */
#include "tests/mpi/queries.h"

#include <stdio.h>

enum {
    MANY = 300000,
    NAME_SIZE = 16,
};

static int deleted_count;

/* The values are in one array, which is deleted from its end. */
static int count_deletion(MPI_Comm comm, int keyval, void *value, void *end)
{
    (void)comm;
    CHECK_EQUAL(*(int *)value, keyval);
    CHECK((int *)value == (int *)end - 1 - deleted_count % MANY);
    deleted_count++;
    return MPI_SUCCESS;
}

static void *attribute_of(MPI_Comm comm, int keyval)
{
    void *value;
    int flag;
    MPI_Comm_get_attr(comm, keyval, &value, &flag);
    return flag ? value : NULL;
}

static void use_many_attributes(void)
{
    int *keyvals = case_allocate(MANY, sizeof *keyvals);
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_deletion, &keyvals[i], keyvals + MANY);
        MPI_Comm_set_attr(comm, keyvals[i], &keyvals[i]);
    }
    MPI_Comm_dup(comm, &copy);
    for (int i = 0; i < MANY; i++)
        CHECK(attribute_of(copy, keyvals[i]) == &keyvals[i]);
    MPI_Comm_free(&copy);
    for (int i = MANY - 1; i >= 0; i--) {
        MPI_Comm_delete_attr(comm, keyvals[i]);
        CHECK(!attribute_of(comm, keyvals[i]));
        CHECK(i == 0 || attribute_of(comm, keyvals[i / 2]) == &keyvals[i / 2]);
        MPI_Comm_free_keyval(&(int){keyvals[i]});
    }
    CHECK_EQUAL(deleted_count, 2 * MANY);
    MPI_Comm_free(&comm);
}

static const char *name_of(int number, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%d", number);
    return name;
}

static void expect_key(MPI_Info info, int position, int number)
{
    char key[MPI_MAX_INFO_KEY + 1], name[NAME_SIZE];
    MPI_Info_get_nthkey(info, position, key);
    CHECK(strcmp(key, name_of(number, name)) == 0);
}

static void use_many_keys(void)
{
    char name[NAME_SIZE];
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < MANY; i++)
        MPI_Info_set(info, name_of(i, name), "old");
    for (int i = 0; i < MANY; i++) {
        expect_key(info, i / 2, i);
        if (i % 2 == 0)
            MPI_Info_delete(info, name_of(i, name));
        else
            MPI_Info_set(info, name_of(i, name), name);
    }
    for (int i = MANY - 1; i >= 0; i--) {
        CHECK(info_has(info, name_of(i, name), i % 2 ? name : NULL));
        expect_key(info, i / 2, i | 1);
    }
    MPI_Info_free(&info);
}

static void keep_right(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void use_many_handles(void)
{
    struct handles {
        MPI_Comm comm;
        MPI_Group group;
        MPI_Datatype type;
        MPI_Op op;
    } *all = case_allocate(MANY / 3, sizeof *all);
    MPI_Group self;
    MPI_Comm_group(MPI_COMM_SELF, &self);
    for (int i = 0; i < MANY / 3; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &all[i].comm);
        MPI_Group_incl(self, 1, (int[]){0}, &all[i].group);
        MPI_Type_contiguous(i, MPI_BYTE, &all[i].type);
        MPI_Op_create(keep_right, i % 2, &all[i].op);
    }
    for (int i = 0; i < MANY / 3; i++) {
        int bytes, commutes, members;
        MPI_Type_size(all[i].type, &bytes);
        MPI_Op_commutative(all[i].op, &commutes);
        MPI_Group_size(all[i].group, &members);
        CHECK(bytes == i && commutes == i % 2 && members == 1 && size_of(all[i].comm) == 1);
        MPI_Comm_free(&all[i].comm);
        MPI_Group_free(&all[i].group);
        MPI_Type_free(&all[i].type);
        MPI_Op_free(&all[i].op);
    }
    MPI_Group_free(&self);
}

BARE_CASE(no_cost_grows_with_the_number_of_objects)
{
    case_start_mpi();
    use_many_attributes();
    use_many_keys();
    use_many_handles();
    MPI_Finalize();
}
