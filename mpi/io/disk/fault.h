/* fault: an error as a value, so that it can wait in a request or travel to other ranks. */
#pragma once

#include "base/error.h"

#include <mpi.h>

struct transfer;

/* Starts zeroed. The first error stays. */
struct fault {
    int class;
    char text[400];
};

/* These two return the class that FAULT then has. */
int fault_set(struct fault *fault, int class, const char *format, ...) PRINTF_LIKE(3);

/* "cannot ACTION NAME: ...", with the class that fits the errno NUMBER. */
int fault_from_errno(struct fault *fault, int number, const char *action, const char *name);

/* Notes the failure of a TRANSFER that is done, if it has one. */
int fault_from_transfer(struct fault *fault, const struct transfer *transfer);
/* MPI_SUCCESS, or the error through `fail`. */
int fault_report(const struct fault *fault);
