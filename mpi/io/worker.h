/* worker: a thread that does jobs in order. It starts with the first one. */
#pragma once

#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>

struct io_job {
    struct list_link link;
    void (*run)(struct io_job *job);
    /* The worker sets this as its last use of the job, and then wakes the default VCI. */
    atomic_bool is_done;
};

/* Starts zeroed. */
struct io_worker {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct list jobs;
    pthread_t thread;
    bool is_started;
    bool is_stopping;
};

/* False if no thread can be started. */
bool io_worker_submit(struct io_worker *worker, struct io_job *next);

/* Waits for the jobs, and for the end of the thread. */
void io_worker_stop(struct io_worker *worker);
