#include "tests/mpi/io/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char directory[PATH_MAX / 2];
char scratch_path[PATH_MAX];

void scratch_make(void)
{
    if (rank == 0) {
        const char *parent = getenv("TMPDIR");
        snprintf(directory, sizeof directory, "%s/volley-io-XXXXXX", parent ? parent : P_tmpdir);
        CHECK(mkdtemp(directory));
    }
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, WORLD);
    snprintf(scratch_path, sizeof scratch_path, "%s/data", directory);
}

void scratch_remove(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        unlink(scratch_path);
        CHECK_EQUAL(rmdir(directory), 0);
    }
}

MPI_File open_file(const char *path, int amode)
{
    MPI_File file;
    CHECK_EQUAL(MPI_File_open(WORLD, path, amode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

MPI_File scratch_open(void)
{
    scratch_make();
    return open_file(scratch_path, CREATE | MPI_MODE_DELETE_ON_CLOSE);
}

void scratch_close(MPI_File *file)
{
    MPI_File_close(file);
    CHECK(*file == MPI_FILE_NULL);
    scratch_remove();
}

/* Truncating first would make some file systems write it out at once. */
void scratch_fill(const void *bytes, size_t length)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        FILE *stream = fopen(scratch_path, "r+");
        CHECK(stream);
        CHECK_EQUAL(fwrite(bytes, 1, length, stream), length);
        CHECK_EQUAL(fclose(stream), 0);
        CHECK_EQUAL(truncate(scratch_path, (off_t)length), 0);
    }
    MPI_Barrier(WORLD);
}

void scratch_expect(const void *bytes, size_t length)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        unsigned char *found = case_allocate(length + 1, 1);
        FILE *stream = fopen(scratch_path, "r");
        CHECK(stream);
        /* On NFS, the cache may hold what an earlier look has found. */
        posix_fadvise(fileno(stream), 0, 0, POSIX_FADV_DONTNEED);
        CHECK_EQUAL(fread(found, 1, length + 1, stream), length);
        fclose(stream);
        size_t equal = 0;
        while (equal < length && found[equal] == ((const unsigned char *)bytes)[equal])
            equal++;
        CHECK_EQUAL(equal, length);
    }
    MPI_Barrier(WORLD);
}

MPI_Offset size_of_file(MPI_File file)
{
    MPI_Offset length;
    MPI_File_get_size(file, &length);
    return length;
}

void set_hint(MPI_File file, const char *key, const char *value)
{
    MPI_Info info = info_with(key, value);
    MPI_File_set_info(file, info);
    MPI_Info_free(&info);
}

void set_number_hint(MPI_File file, const char *key, unsigned value)
{
    char text[16];
    snprintf(text, sizeof text, "%u", value);
    set_hint(file, key, text);
}

void view_interleaved(MPI_File file, const char *datarep)
{
    MPI_Datatype filetype;
    MPI_Type_create_subarray(1, &size, (int[]){1}, &rank, MPI_ORDER_C, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 0, MPI_INT, filetype, datarep, MPI_INFO_NULL);
    MPI_Type_free(&filetype);
}

int *interleaved_numbers(int count)
{
    int *numbers = case_allocate(count, sizeof *numbers);
    for (int i = 0; i < count; i++)
        numbers[i] = i * size + rank;
    return numbers;
}

void expect_numbers(int count)
{
    int *numbers = case_allocate(count, sizeof *numbers);
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    scratch_expect(numbers, count * sizeof *numbers);
}
