/* scratch: a file for one case, in a directory of its own. Most of these calls are collective. */
#pragma once

#include "tests/mpi/queries.h"

#include <string.h>

#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)

/* As CHECK_FAILS, on a file whose errors are fatal otherwise. */
#define CHECK_FILE_FAILS(file, call, class)                                                        \
    (MPI_File_set_errhandler(file, MPI_ERRORS_RETURN), CHECK_FAILS(call, class),                   \
     (void)MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL))

/* Set by scratch_make. The file is not there yet. */
extern char scratch_path[];

void scratch_make(void);

/* Fails if the directory holds anything but that file. */
void scratch_remove(void);

/* Its errors are fatal. */
MPI_File open_file(const char *path, int amode);

/* Makes the directory and a new file, and undoes that. */
MPI_File scratch_open(void);
void scratch_close(MPI_File *file);

/* These two use POSIX calls. */
void scratch_fill(const void *bytes, size_t length);
void scratch_expect(const void *bytes, size_t length);

/* These only concern one rank. */
MPI_Offset size_of_file(MPI_File file);
void set_hint(MPI_File file, const char *key, const char *value);
void set_number_hint(MPI_File file, const char *key, unsigned value);

/* A view of every SIZEth int, from the RANKth on. */
void view_interleaved(MPI_File file, const char *datarep);

/* COUNT ints that hold their indices in the file under that view. */
int *interleaved_numbers(int count);
void expect_numbers(int count);
