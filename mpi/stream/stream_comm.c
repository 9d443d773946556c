/* Communicators with streams. A multiplex one has several at each rank; its messages travel in
 * lanes, which are hidden communicators, one for each pair of a local and a remote stream. */
#include "mpi/stream/stream.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"
#include "mpi/p2p/vci.h"

#include <stdlib.h>

/* What each rank tells the others. */
struct rank_streams {
    uint8_t count;
    uint8_t vcis[VCIS_MAX];
};

struct lanes {
    struct comm *_Atomic by_remote_index[VCIS_MAX][2]; /* incoming and outgoing; NULL until used */
};

struct streams {
    int count;
    struct stream *own[VCIS_MAX]; /* retained; NULL is the null stream */
    struct rank_streams *by_rank; /* by rank; NULL unless it is a multiplex one */
    struct lanes *lanes;          /* for each of our streams, so that they need no lock */
};

struct lane_key {
    int remote_index;
    int is_outgoing;
};

static void *copy_of(const void *array, size_t count, size_t size)
{
    return array ? memcpy(memory_resize(NULL, count, size), array, count * size) : NULL;
}

/* NULL unless it is a stream communicator. */
static struct streams *streams_of(const struct comm *comm)
{
    return comm->slots[COMM_SLOT_STREAMS].state;
}

/* The user may then free the streams. */
static int stop_using_streams(struct comm *comm)
{
    const struct streams *streams = streams_of(comm);
    for (int i = 0; i < streams->count; i++) {
        struct stream *stream = streams->own[i];
        if (!stream)
            continue;
        /* Another thread may be using the stream for one of its other communicators. */
        if (stream->comms == 1 && vci_must_acknowledge(stream->vci)) {
            vci_lock(stream->vci);
            vci_acknowledge(stream->vci);
            vci_unlock(stream->vci);
        }
        stream->comms--;
    }
    return MPI_SUCCESS;
}

static void destroy_streams(struct comm *comm)
{
    struct streams *streams = streams_of(comm);
    for (int i = 0; i < streams->count; i++) {
        for (int remote = 0; streams->lanes && remote < VCIS_MAX; remote++) {
            object_release(streams->lanes[i].by_remote_index[remote][0]);
            object_release(streams->lanes[i].by_remote_index[remote][1]);
        }
        object_release(streams->own[i]);
    }
    free(streams->lanes);
    free(streams->by_rank);
    free(streams);
}

static void dup_streams(struct comm *copy, const struct comm *original);

/* Takes BY_RANK over. */
static void attach(struct comm *comm, struct stream *const *own, int count,
                   struct rank_streams *by_rank)
{
    static const struct comm_slot_hooks hooks = {dup_streams, stop_using_streams, destroy_streams};
    struct streams *streams = memory_zeroed(1, sizeof *streams);
    comm->slots[COMM_SLOT_STREAMS] = (struct comm_slot){streams, &hooks};
    streams->count = count;
    streams->by_rank = by_rank;
    streams->lanes = by_rank ? memory_zeroed(count, sizeof *streams->lanes) : NULL;
    for (int i = 0; i < count; i++) {
        streams->own[i] = object_retain(own[i]);
        if (own[i])
            own[i]->comms++;
    }
}

static void dup_streams(struct comm *copy, const struct comm *original)
{
    const struct streams *streams = streams_of(original);
    attach(copy, streams->own, streams->count,
           copy_of(streams->by_rank, copy->size, sizeof *streams->by_rank));
    comm_set_vcis(copy, original->vci, copy_of(original->peer_vcis, copy->size, 1));
}

struct stream *stream_of(const struct comm *comm)
{
    const struct streams *streams = streams_of(comm);
    return streams && !streams->by_rank ? streams->own[0] : NULL;
}

/* Makes a communicator like COMM, and gathers SIZE bytes from each rank. The caller frees them. */
static int create(struct comm *comm, const void *own, size_t size, void **all,
                  struct comm **newcomm)
{
    int code = comm_check_intra(comm, "comm");
    if (code)
        return code;
    struct datatype *byte = datatype_named(MPI_BYTE);
    *all = memory_zeroed(comm->size, size);
    code = mpi_allgather(own, (MPI_Count)size, byte, *all, (MPI_Count)size, byte,
                         comm_internal(comm, PURPOSE_STREAMS), BLOCKING);
    if (!code)
        code = comm_duplicate(comm, newcomm);
    if (code)
        free(*all);
    return code;
}

int mpi_stream_comm_create(struct comm *comm, struct stream *stream, struct comm **newcomm)
{
    uint8_t index = stream_vci(stream)->index;
    void *indices;
    int code = create(comm, &index, sizeof index, &indices, newcomm);
    if (code)
        return code;
    comm_set_vcis(*newcomm, stream_vci(stream), indices);
    attach(*newcomm, &stream, 1, NULL);
    return MPI_SUCCESS;
}

int mpi_stream_comm_create_multiplex(struct comm *comm, int count,
                                     struct abi_handles *array_of_streams, struct comm **newcomm)
{
    if (count > VCIS_MAX)
        return fail(MPI_ERR_COUNT, "count is %d, but the most is %d", count, VCIS_MAX);
    if (count > 0 && !array_of_streams)
        return check_pointer(array_of_streams, "array_of_streams");
    /* A rank with none takes part through the null stream. */
    struct stream *own[VCIS_MAX] = {NULL};
    struct rank_streams ours = {.count = count > 0 ? count : 1};
    for (int i = 0; i < count; i++) {
        uint32_t handle = abi_handles_get(array_of_streams, OBJECT_STREAM, i);
        own[i] = object_find(OBJECT_STREAM, handle);
        if (!own[i] && handle != MPIX_STREAM_NULL)
            return fail(MPI_ERR_ARG, "array_of_streams[%d] is not a stream", i);
        ours.vcis[i] = stream_vci(own[i])->index;
    }
    void *by_rank;
    int code = create(comm, &ours, sizeof ours, &by_rank, newcomm);
    if (!code)
        attach(*newcomm, own, ours.count, by_rank);
    return code;
}

int mpi_comm_get_stream(struct comm *comm, int index, struct stream **stream)
{
    const struct streams *streams = streams_of(comm);
    if (streams && index >= 0 && index < streams->count)
        *stream = streams->own[index];
    return MPI_SUCCESS;
}

static struct comm *create_lane(const struct comm *comm, int own_index, struct lane_key key)
{
    const struct streams *streams = streams_of(comm);
    int from = key.is_outgoing ? own_index : key.remote_index;
    int to = key.is_outgoing ? key.remote_index : own_index;
    struct comm *lane = comm_derive(comm, comm->group, hash_add(hash_add(VCIS_MAX, from), to));
    uint8_t *peer_vcis = memory_zeroed(comm->size, 1);
    for (int rank = 0; rank < comm->size; rank++)
        peer_vcis[rank] = streams->by_rank[rank].vcis[key.remote_index];
    comm_set_vcis(lane, stream_vci(streams->own[own_index]), peer_vcis);
    /* The lane's requests keep the stream's VCI from being given to another stream. */
    attach(lane, &streams->own[own_index], 1, NULL);
    stop_using_streams(lane);
    return lane;
}

HOT int find_lane(struct comm *comm, int rank, int own_index, struct lane_key key,
                  struct comm **lane)
{
    struct streams *streams = streams_of(comm);
    if (!streams || !streams->by_rank)
        return fail(MPI_ERR_COMM, "comm is not a multiplex stream communicator");
    int remote_count = rank >= 0 ? streams->by_rank[rank].count : VCIS_MAX;
    if (own_index < 0 || own_index >= streams->count)
        return fail(MPI_ERR_ARG, "%s_stream_index is %d, but this rank has %d streams",
                    key.is_outgoing ? "source" : "dest", own_index, streams->count);
    if (key.remote_index < 0 || key.remote_index >= remote_count)
        return fail(MPI_ERR_ARG, "%s_stream_index is %d, which the other rank lacks",
                    key.is_outgoing ? "dest" : "source", key.remote_index);
    struct comm *_Atomic *slot =
        &streams->lanes[own_index].by_remote_index[key.remote_index][key.is_outgoing];
    if (UNLIKELY(!*slot)) {
        /* Several threads may use the null stream. */
        objects_lock();
        if (!*slot)
            *slot = create_lane(comm, own_index, key);
        objects_unlock();
    }
    *lane = *slot;
    /* A request's errors are raised on its lane. */
    if (UNLIKELY((*lane)->object.errhandler != comm->object.errhandler))
        errhandler_inherit(&(*lane)->object, &comm->object);
    return MPI_SUCCESS;
}

int mpi_stream_send(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                    struct comm *comm, int source_stream_index, int dest_stream_index)
{
    struct comm *lane;
    int code = find_lane(comm, dest, source_stream_index,
                         (struct lane_key){dest_stream_index, true}, &lane);
    return code ? code : mpi_send(buf, count, datatype, dest, tag, lane);
}

int mpi_stream_isend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                     struct comm *comm, int source_stream_index, int dest_stream_index,
                     struct request **request)
{
    struct comm *lane;
    int code = find_lane(comm, dest, source_stream_index,
                         (struct lane_key){dest_stream_index, true}, &lane);
    return code ? code : mpi_isend(buf, count, datatype, dest, tag, lane, request);
}

int mpi_stream_recv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                    struct comm *comm, int source_stream_index, int dest_stream_index,
                    MPI_Status *status)
{
    struct comm *lane;
    int code = find_lane(comm, source, dest_stream_index,
                         (struct lane_key){source_stream_index, false}, &lane);
    return code ? code : mpi_recv(buf, count, datatype, source, tag, lane, status);
}

int mpi_stream_irecv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                     struct comm *comm, int source_stream_index, int dest_stream_index,
                     struct request **request)
{
    struct comm *lane;
    int code = find_lane(comm, source, dest_stream_index,
                         (struct lane_key){source_stream_index, false}, &lane);
    return code ? code : mpi_irecv(buf, count, datatype, source, tag, lane, request);
}
