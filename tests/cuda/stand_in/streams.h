/* streams: queues of work that runs as late as CUDA allows. A piece runs only once it is due: when
 * somebody waits for it or asks twice, or when the host could see something that follows it. */
#pragma once

#include "tests/cuda/stand_in/driver.h"

struct stream {
    struct list_link link;
    struct context *context;
    bool is_blocking; /* is ordered with the default stream */
    bool is_destroyed;
    struct list work;
    /* These count pieces of work from the stream's creation on. */
    uint64_t enqueued;
    uint64_t asked_about;
    uint64_t due;
    uint64_t done;
};

/* The point in a stream after COUNT pieces of work. */
struct position {
    struct stream *stream;
    uint64_t count;
};

/* The first member of an allocation, which is freed once it has run. */
struct work {
    struct list_link link;
    bool (*run)(struct work *work); /* false if it has to be tried again */
    bool is_seen_by_host;
    bool is_host_function;
};

/* What a handle stands for. Fails the process for one that is not valid. */
struct stream *stream_of(CUstream handle);
struct stream *default_stream(struct context *context);

void stream_enqueue(struct stream *stream, struct work *work);

/* The point after all that STREAM's next piece of work would wait for. */
struct position stream_record(struct stream *stream);

/* Makes the work up to POSITION due, unless this is the first question about it. */
bool position_query(struct position position);

/* These let go of the lock while they wait. */
void position_finish(struct position position);
void stream_finish(struct stream *stream);
void streams_finish(struct context *context);

/* Has the driver's threads run what is due. */
void streams_wake_threads(void);

/* All that were ever created, since events and other streams may refer to a destroyed one. */
extern struct list streams;
