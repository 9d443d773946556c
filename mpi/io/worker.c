#include "mpi/io/worker.h"

#include "mpi/p2p/deadlock_report.h"
#include "mpi/transport/shm/doorbell.h"

/* NULL when it is time to stop. Only while it waits here can the rank be deadlocked. */
static struct io_job *await_job(struct io_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    while (!worker->jobs.first && !worker->is_stopping) {
        deadlock_report_set_idle(true);
        pthread_cond_wait(&worker->changed, &worker->mutex);
        deadlock_report_set_idle(false);
    }
    struct io_job *next = LIST_ITEM(worker->jobs.first, struct io_job, link);
    if (next)
        list_remove(&worker->jobs, &next->link);
    pthread_mutex_unlock(&worker->mutex);
    return next;
}

static void *work(void *worker)
{
    for (struct io_job *next; (next = await_job(worker));) {
        next->run(next);
        next->is_done = true;
        doorbell_ring(vci_default->shm.mailbox);
    }
    return NULL;
}

bool io_worker_submit(struct io_worker *worker, struct io_job *next)
{
    pthread_mutex_lock(&worker->mutex);
    if (!worker->is_started)
        worker->is_started = threads_create(&worker->thread, work, worker) == 0;
    bool is_taken = worker->is_started;
    if (is_taken)
        list_append(&worker->jobs, &next->link);
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->changed);
    return is_taken;
}

void io_worker_stop(struct io_worker *worker)
{
    if (!worker->is_started)
        return;
    pthread_mutex_lock(&worker->mutex);
    worker->is_stopping = true;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->changed);
    pthread_join(worker->thread, NULL);
}
