/* Streams, and the order between them. */
#include "tests/cuda/stand_in/streams.h"

struct dependency {
    struct work work;
    struct position position;
};

struct list streams;

static struct stream *defaults[DEVICE_COUNT];

static struct stream *create(struct context *context, bool is_blocking)
{
    struct stream *stream = driver_allocate(sizeof *stream);
    stream->context = context;
    stream->is_blocking = is_blocking;
    list_append(&streams, &stream->link);
    return stream;
}

struct stream *default_stream(struct context *context)
{
    if (!defaults[context->device])
        defaults[context->device] = create(context, true);
    return defaults[context->device];
}

static bool is_default(const struct stream *stream)
{
    return stream == defaults[stream->context->device];
}

/* 0, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD. */
static bool names_default(CUstream handle)
{
    return (uintptr_t)handle <= 2;
}

struct stream *stream_of(CUstream handle)
{
    if (names_default(handle)) {
        if (!context_current())
            driver_fail("the default stream needs a current context");
        return default_stream(context_current());
    }
    LIST_EACH (stream, &streams, struct stream, link)
        if (stream == handle && !stream->is_destroyed)
            return stream;
    driver_fail("%p is not a stream, or has been destroyed", (void *)handle);
}

static struct position stream_end(struct stream *stream)
{
    return (struct position){stream, stream->enqueued};
}

static void append(struct stream *stream, struct work *work)
{
    list_append(&stream->work, &work->link);
    stream->enqueued++;
}

static bool run_dependency(struct work *work)
{
    struct position position = ((struct dependency *)work)->position;
    if (position.stream->due < position.count)
        position.stream->due = position.count;
    return position.stream->done >= position.count;
}

static void wait_for(struct stream *stream, struct position position)
{
    if (position.stream->done >= position.count)
        return;
    struct dependency *dependency = driver_allocate(sizeof *dependency);
    dependency->work.run = run_dependency;
    dependency->position = position;
    append(stream, &dependency->work);
}

/* The default stream waits for the blocking ones of its context, and they for it. */
static void order_with_default(struct stream *stream)
{
    if (!stream->is_blocking)
        return;
    LIST_EACH (other, &streams, struct stream, link)
        if (other->context == stream->context && other->is_blocking &&
            is_default(other) != is_default(stream))
            wait_for(stream, stream_end(other));
}

struct position stream_record(struct stream *stream)
{
    order_with_default(stream);
    return stream_end(stream);
}

void stream_enqueue(struct stream *stream, struct work *work)
{
    order_with_default(stream);
    append(stream, work);
    if (work->is_seen_by_host) {
        stream->due = stream->enqueued;
        streams_wake_threads();
    }
}

void stream_finish(struct stream *stream)
{
    position_finish(stream_end(stream));
}

void streams_finish(struct context *context)
{
    LIST_EACH (stream, &streams, struct stream, link)
        if (stream->context == context)
            stream_finish(stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    *stream = create(context_current(), !(flags & CU_STREAM_NON_BLOCKING));
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER(NEEDS_INIT);
    if (is_default(stream_of(stream)))
        return CUDA_ERROR_INVALID_HANDLE;
    stream->is_destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER(names_default(stream) ? NEEDS_CONTEXT : NEEDS_INIT);
    *context = stream_of(stream)->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER(NEEDS_INIT);
    position_finish(stream_record(stream_of(stream)));
    return CUDA_SUCCESS;
}

void streams_reset(const struct context *context)
{
    LIST_EACH (stream, &streams, struct stream, link)
        if (stream->context == context)
            stream->is_destroyed = true;
}

void streams_check_at_exit(void)
{
    LIST_EACH (stream, &streams, struct stream, link)
        if (!stream->is_destroyed && !is_default(stream))
            driver_fail("a stream was not destroyed");
}
