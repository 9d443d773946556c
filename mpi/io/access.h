/* access: one read or write, whose arguments have been checked and whose offset is known. */
#pragma once

#include "mpi/io/file.h"
#include "mpi/io/view/pack_stream.h"

struct io_access {
    struct file *file;
    bool writing;
    bool is_collective; /* a write that the file's ranks, of which there are several, do together */
    bool is_ordered;    /* so the ranks have just met, and their ranges follow each other */
    MPI_Offset offset;
    struct pack_stream stream;
    struct io_result result;
};

/* independent.c: carries it out alone, unless it has a fault. Needs no lock, and any thread may
 * call it unless the user's functions convert the data. */
void access_independently(struct io_access *access);

/* collective_write.c: carries out a write together with the other ranks. If it has a fault already,
 * they all fail. */
void access_collectively(struct io_access *access);

static inline int io_result_report(const struct io_result *result, MPI_Status *status)
{
    struct outcome outcome = OUTCOME_EMPTY;
    outcome.size = result->size;
    status_store(status, &outcome);
    return fault_report(&result->fault);
}
