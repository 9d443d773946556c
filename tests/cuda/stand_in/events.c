/* Events: positions in streams. */
#include "tests/cuda/stand_in/streams.h"

#include <stdlib.h>

struct event {
    struct list_link link;
    struct context *context;
    struct position position;
};

static struct list events;

static struct event *event_of(CUevent handle)
{
    LIST_EACH (event, &events, struct event, link)
        if (event == handle)
            return event;
    driver_fail("%p is not an event, or has been destroyed", (void *)handle);
}

static void destroy(struct event *event)
{
    list_remove(&events, &event->link);
    free(event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    *event = driver_allocate(sizeof **event);
    (*event)->context = context_current();
    (*event)->position.stream = default_stream(context_current());
    list_append(&events, &(*event)->link);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER(NEEDS_INIT);
    destroy(event_of(event));
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (event_of(event)->context != stream_of(stream)->context)
        return CUDA_ERROR_INVALID_HANDLE;
    event->position = stream_record(stream_of(stream));
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(NEEDS_INIT);
    return position_query(event_of(event)->position) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(NEEDS_INIT);
    position_finish(event_of(event)->position);
    return CUDA_SUCCESS;
}

void events_reset(const struct context *context)
{
    LIST_EACH (event, &events, struct event, link)
        if (event->context == context)
            destroy(event);
}

void events_check_at_exit(void)
{
    if (events.first)
        driver_fail("an event was not destroyed");
}
