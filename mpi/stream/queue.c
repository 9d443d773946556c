#include "mpi/stream/queue.h"

#include "base/memory.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/util/timing.h"

#include <stdlib.h>

struct queue {
    pthread_t worker;
    pthread_mutex_t mutex;
    pthread_cond_t added;
    pthread_cond_t emptied;
    struct list waiting;
    size_t unfinished;
    bool closing;
    bool is_finishing; /* in a simulation */
};

static void *run_worker(void *argument)
{
    struct queue *queue = argument;
    pthread_mutex_lock(&queue->mutex);
    while (!queue->closing) {
        struct list_link *first = queue->waiting.first;
        if (!first) {
            pthread_cond_wait(&queue->added, &queue->mutex);
            continue;
        }
        list_remove(&queue->waiting, first);
        pthread_mutex_unlock(&queue->mutex);
        struct work *work = CONTAINER_OF(first, struct work, link);
        work->run(work);
        pthread_mutex_lock(&queue->mutex);
        if (--queue->unfinished == 0)
            pthread_cond_broadcast(&queue->emptied);
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

struct queue *queue_create(void)
{
    struct queue *queue = memory_zeroed(1, sizeof *queue);
    if (timing_is_simulated || thread_start(&queue->worker, run_worker, queue) == MPI_SUCCESS)
        return queue;
    free(queue);
    return NULL;
}

void queue_add(struct queue *queue, struct work *work)
{
    pthread_mutex_lock(&queue->mutex);
    list_append(&queue->waiting, &work->link);
    queue->unfinished++;
    pthread_cond_signal(&queue->added);
    pthread_mutex_unlock(&queue->mutex);
}

static bool finish_in_caller(struct queue *queue)
{
    if (queue->is_finishing)
        return false;
    queue->is_finishing = true;
    for (struct work *work; (work = LIST_ITEM(queue->waiting.first, struct work, link));) {
        list_remove(&queue->waiting, &work->link);
        work->run(work);
    }
    queue->is_finishing = false;
    return true;
}

bool queue_finish(struct queue *queue)
{
    if (timing_is_simulated)
        return finish_in_caller(queue);
    if (pthread_equal(pthread_self(), queue->worker))
        return false;
    pthread_mutex_lock(&queue->mutex);
    while (queue->unfinished > 0)
        pthread_cond_wait(&queue->emptied, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
    return true;
}

void queue_destroy(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->closing = true;
    pthread_cond_signal(&queue->added);
    pthread_mutex_unlock(&queue->mutex);
    if (!timing_is_simulated)
        pthread_join(queue->worker, NULL);
    free(queue);
}
