/* libfabric: the library's few exported functions. All its others are in tables that these return.
 * It is loaded at run time, since that alone takes up to 200 ms and most jobs do not need it. */
#pragma once

#include "base/error.h"
#include "mpi/util/compiler.h"

#include <rdma/fabric.h>
#include <signal.h>

struct libfabric {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    const char *(*strerror)(int code);
};

extern HIDDEN struct libfabric libfabric;

int libfabric_load(struct error *err);

/* For a CALL that has returned CODE. Returns -1. */
int libfabric_explain(struct error *err, const char *call, long code);

/* Some providers replace the program's handlers when they are loaded or first opened. */
struct signal_handlers {
    struct sigaction actions[NSIG];
};

void signal_handlers_save(struct signal_handlers *handlers);
void signal_handlers_restore(const struct signal_handlers *handlers);
