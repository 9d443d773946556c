/* Creating and freeing streams, and making progress on them. */
#include "mpi/stream/stream.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/p2p/waiting.h"
#include "mpi/stream/gpu_order.h"

#include <stdlib.h>

/* Requests of its freed communicators may outlive the user's handle. */
static void destroy(struct object *object)
{
    struct stream *stream = (struct stream *)object;
    vci_give_back(stream->vci);
    free(stream);
}

int mpi_stream_create(struct info *info, struct stream **stream)
{
    struct gpu_order *gpu;
    int code;
    if ((code = check_started()) || (code = gpu_order_create(info, &gpu)))
        return code;
    threads_allow_multiple();
    struct vci *vci = vci_borrow();
    if (!vci) {
        gpu_order_destroy(gpu);
        return fail(MPI_ERR_OTHER, "all %d streams are in use", VCIS_MAX - VCI_FIRST_SPARE);
    }
    *stream = memory_zeroed(1, sizeof **stream);
    object_init(&(*stream)->object, OBJECT_STREAM, destroy);
    (*stream)->vci = vci;
    (*stream)->gpu = gpu;
    return MPI_SUCCESS;
}

static int finish_queue(struct stream *stream)
{
    if (stream->queue && !queue_finish(stream->queue))
        return fail(MPI_ERR_OTHER, "work on a stream cannot wait for that stream");
    return MPI_SUCCESS;
}

int mpi_stream_synchronize(struct stream *stream)
{
    int code = finish_queue(stream);
    if (!code && stream->gpu)
        gpu_order_finish(stream->gpu);
    return code;
}

/* The program may have destroyed its GPU stream already. */
int mpi_stream_free(struct stream **stream)
{
    struct stream *freed = *stream;
    if (freed->comms > 0)
        return fail(MPI_ERR_OTHER, "stream is still in use by a communicator");
    if (freed->requests > 0)
        return fail(MPI_ERR_OTHER, "stream still has a request that needs MPIX_Wait_enqueue");
    if (freed->vci->thread)
        return fail(MPI_ERR_OTHER, "stream still has a progress thread");
    int code = finish_queue(freed);
    if (code)
        return code;
    if (freed->queue)
        queue_destroy(freed->queue);
    freed->queue = NULL;
    gpu_order_destroy(freed->gpu);
    freed->gpu = NULL;
    vci_share(freed->vci);
    object_release(freed);
    *stream = NULL;
    return MPI_SUCCESS;
}

int mpi_stream_progress(struct stream *stream)
{
    int code = check_started();
    if (code)
        return code;
    vci_lock(stream_vci(stream));
    vci_test(stream_vci(stream));
    vci_unlock(stream_vci(stream));
    return MPI_SUCCESS;
}

int mpi_start_progress_thread(struct stream *stream)
{
    int code = check_started();
    return code ? code : progress_thread_start(stream_vci(stream));
}

int mpi_stop_progress_thread(struct stream *stream)
{
    int code = check_started();
    return code ? code : progress_thread_stop(stream_vci(stream));
}
