/* Opening, closing, modes, sizes, hints and error handlers. */
#include "tests/mpi/io/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int try_open(const char *path, int amode)
{
    MPI_File file;
    int code = MPI_File_open(WORLD, path, amode, MPI_INFO_NULL, &file);
    CHECK(file == MPI_FILE_NULL);
    return code;
}

CASE(bad_modes_and_names_are_refused, 1)
{
    scratch_make();
    CHECK_FAILS(try_open(scratch_path, MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE);
    CHECK(strstr(case_error_text, scratch_path));
    CHECK_FAILS(MPI_File_delete(scratch_path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    CHECK_FAILS(try_open("/", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_FAILS(try_open(scratch_path, MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_FAILS(try_open(scratch_path, CREATE | MPI_MODE_WRONLY), MPI_ERR_AMODE);
    CHECK_FAILS(try_open(scratch_path, CREATE | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    CHECK_FAILS(try_open(scratch_path, MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE);
    scratch_remove();
}

CASE(ranks_agree_on_whether_a_file_opens, 2)
{
    scratch_make();
    bool is_last = rank == size - 1;
    CHECK_FAILS(try_open(scratch_path, is_last ? CREATE : CREATE | MPI_MODE_EXCL),
                MPI_ERR_NOT_SAME);
    CHECK(access(scratch_path, F_OK) < 0);
    MPI_Barrier(WORLD);
    CHECK_FAILS(try_open(is_last ? "/dev/null/x" : scratch_path, CREATE), MPI_ERR_BAD_FILE);
    scratch_remove();
}

/* As where nodes have disks of their own, each rank finds something else under one name. */
CASE(ranks_may_read_copies_of_a_file_but_not_write_them, 2)
{
    scratch_make();
    char *home = getcwd(NULL, 0);
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s-%d", scratch_path, rank);
    CHECK(mkdir(directory, 0700) == 0 && chdir(directory) == 0);
    CHECK_FAILS(try_open("copy", CREATE), MPI_ERR_NO_SUCH_FILE);
    CHECK(strstr(case_error_text, "all ranks must share the file"));

    CHECK_EQUAL(close(creat("copy", 0600)), 0);
    CHECK_FAILS(try_open("copy", CREATE), MPI_ERR_NOT_SAME);
    CHECK(strstr(case_error_text, "all ranks must share the file"));
    CHECK_FAILS(try_open("copy", MPI_MODE_WRONLY), MPI_ERR_NOT_SAME);
    MPI_File file = open_file("copy", MPI_MODE_RDONLY);
    MPI_File_close(&file);

    CHECK(unlink("copy") == 0 && home && chdir(home) == 0 && rmdir(directory) == 0);
    free(home);
    scratch_remove();
}

CASE(exclusive_creation_succeeds_once, 1)
{
    scratch_make();
    MPI_File file = open_file(scratch_path, CREATE | MPI_MODE_EXCL);
    MPI_File_close(&file);
    CHECK_FAILS(try_open(scratch_path, CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    scratch_remove();
}

CASE(a_file_has_the_group_that_opened_it, 1)
{
    MPI_File file = scratch_open();
    MPI_Group world, group;
    int verdict;
    MPI_Comm_group(WORLD, &world);
    MPI_File_get_group(file, &group);
    scratch_close(&file);
    MPI_Group_compare(group, world, &verdict);
    CHECK_EQUAL(verdict, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

CASE(a_name_may_begin_with_its_file_system, 1)
{
    scratch_make();
    size_t room = strlen(scratch_path) + sizeof "ufs:";
    char *name = case_allocate(room, 1);
    snprintf(name, room, "ufs:%s", scratch_path);
    MPI_File file = open_file(name, CREATE);
    MPI_File_close(&file);
    scratch_expect("", 0);
    name[0] = 'n';
    if (rank == 0) {
        CHECK_EQUAL(MPI_File_delete(name, MPI_INFO_NULL), MPI_SUCCESS);
        CHECK(access(scratch_path, F_OK) < 0);
    }
    scratch_remove();
}

CASE(a_file_is_deleted_on_close_from_any_directory, 1)
{
    scratch_make();
    char *home = getcwd(NULL, 0);
    char *slash = strrchr(scratch_path, '/');
    *slash = '\0';
    CHECK_EQUAL(chdir(scratch_path), 0);
    *slash = '/';
    MPI_File file = open_file(slash + 1, CREATE | MPI_MODE_DELETE_ON_CLOSE);
    CHECK(home && chdir(home) == 0);
    free(home);
    CHECK_EQUAL(access(scratch_path, F_OK), 0);
    MPI_File_close(&file);
    CHECK(access(scratch_path, F_OK) < 0);
    scratch_remove();
}

CASE(modes_limit_what_can_be_done, 1)
{
    MPI_File file = scratch_open();
    scratch_fill("12345", 5);
    char byte;
    MPI_Status status;
    MPI_File reader = open_file(scratch_path, MPI_MODE_RDONLY);
    CHECK_FILE_FAILS(reader, MPI_File_write_all(reader, "x", 1, MPI_CHAR, &status),
                     MPI_ERR_READ_ONLY);
    CHECK_FILE_FAILS(reader, MPI_File_set_size(reader, 0), MPI_ERR_READ_ONLY);
    CHECK_FILE_FAILS(reader, MPI_File_read_all_end(reader, &byte, &status), MPI_ERR_IO);
    MPI_File_close(&reader);

    int amode;
    MPI_Offset own, shared;
    MPI_File writer = open_file(scratch_path, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK_FILE_FAILS(writer, MPI_File_read(writer, &byte, 1, MPI_CHAR, &status), MPI_ERR_ACCESS);
    MPI_File_get_amode(writer, &amode);
    MPI_File_get_position(writer, &own);
    MPI_File_get_position_shared(writer, &shared);
    CHECK_EQUAL(amode, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK_EQUAL(own, 5);
    CHECK_EQUAL(shared, 5);
    MPI_File_write_at(writer, 0, "x", 1, MPI_CHAR, &status);
    scratch_expect("x2345", 5);
    MPI_File_close(&writer);
    scratch_close(&file);
}

CASE(a_size_is_set_and_space_only_grows, 1)
{
    MPI_File file = scratch_open();
    scratch_fill("12345", 5);
    MPI_File_preallocate(file, 2);
    CHECK_EQUAL(size_of_file(file), 5);
    MPI_File_set_size(file, 3);
    CHECK_EQUAL(size_of_file(file), 3);
    MPI_File_preallocate(file, 6);
    scratch_expect("123\0\0\0", 6);
    CHECK_FILE_FAILS(file, MPI_File_set_size(file, -1), MPI_ERR_ARG);
    if (size > 1)
        CHECK_FILE_FAILS(file, MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
    scratch_close(&file);
}

static void expect_hint(MPI_File file, const char *key, const char *expected)
{
    MPI_Info info;
    MPI_File_get_info(file, &info);
    CHECK(info_has(info, key, expected));
    MPI_Info_free(&info);
}

CASE(hints_are_kept_unless_they_make_no_sense, 1)
{
    scratch_make();
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "cb_buffer_size", "1000");
    CHECK_EQUAL(MPI_File_open(WORLD, scratch_path, CREATE, info, &file), MPI_SUCCESS);
    MPI_Info_free(&info);
    set_hint(file, "cb_buffer_size", "0");
    set_hint(file, "cb_buffer_size", "much");
    expect_hint(file, "cb_buffer_size", "1000");
    expect_hint(file, "ind_rd_buffer_size", "4194304");
    expect_hint(file, "filename", scratch_path);
    struct stat status;
    CHECK_EQUAL(stat(scratch_path, &status), 0);
    CHECK_EQUAL(status.st_mode & 0777, 0600);
    scratch_close(&file);
}

static MPI_File handled_file;
static int handled_count;

static void note_error(MPI_File *file, int *code, ...)
{
    CHECK(*code != MPI_SUCCESS);
    handled_file = *file;
    handled_count++;
}

CASE(the_null_file_has_the_default_handler, 1)
{
    MPI_Errhandler handler;
    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    CHECK(MPI_File_sync(MPI_FILE_NULL) != MPI_SUCCESS);
    CHECK(MPI_File_delete(NULL, MPI_INFO_NULL) != MPI_SUCCESS);

    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_Errhandler_free(&handler);
    scratch_make();
    handled_count = 0;
    try_open(scratch_path, MPI_MODE_RDONLY);
    MPI_File_delete(scratch_path, MPI_INFO_NULL);
    CHECK_EQUAL(handled_count, 2);
    CHECK(handled_file == MPI_FILE_NULL);

    MPI_File file;
    MPI_File_open(WORLD, scratch_path, CREATE, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_File_seek(file, -1, MPI_SEEK_SET);
    CHECK_EQUAL(MPI_File_call_errhandler(file, MPI_ERR_IO), MPI_SUCCESS);
    CHECK_EQUAL(handled_count, 4);
    CHECK(handled_file == file);
    scratch_close(&file);
}
