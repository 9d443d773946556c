#include "mpi/stream/queue.h"

#include "base/memory.h"
#include "mpi/p2p/progress_thread.h"

#include <stdlib.h>

struct queue {
    pthread_t worker;
    pthread_mutex_t mutex;
    pthread_cond_t added;
    pthread_cond_t emptied;
    struct list waiting;
    size_t unfinished;
    bool closing;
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
    if (thread_start(&queue->worker, run_worker, queue) == MPI_SUCCESS)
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

bool queue_finish(struct queue *queue)
{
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
    pthread_join(queue->worker, NULL);
    free(queue);
}
