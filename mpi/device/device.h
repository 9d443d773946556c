/* device: GPU memory, and the queues that copy it. This is all that a back end provides; cuda.c is
 * the only one. It uses the driver only if the program has loaded that. Any thread may call, with
 * or without a current context. */
#pragma once

#include "mpi/device/loader_watch.h"

#include <stddef.h>
#include <stdint.h>

/* FATAL is called if a copy fails, since no transfer could recover from that. */
void device_start(void (*fatal)(const char *format, ...));

/* Releases what is not in use. The other calls still work afterwards. */
void device_release_unused(void);

/* Whether the driver is loaded, and whether it is or could be. */
bool device_has_driver(void);
bool device_is_supported(void);

/* What went wrong in this thread's last call that returned false or NULL. */
const char *device_last_error(void);

/* Memory. */

/* One allocation. */
struct device_memory {
    bool is_managed;
    bool is_shareable; /* by device_export */
    int ordinal;       /* of its device */
    uint64_t id;       /* which no other allocation of this process ever has */
    char *start;
    size_t size;
    void *context;
};

/* The one test that a program without a GPU pays for. If false, all memory is the host's. */
static inline bool device_may_be_in_use(void)
{
    return loader_watch_has_fired();
}

/* Whether ADDRESS is in device or managed memory. If so, this fills in MEMORY. */
bool device_query(const void *address, struct device_memory *memory);

static inline bool device_memory_holds(const struct device_memory *memory, const void *address,
                                       size_t size)
{
    size_t offset = (uintptr_t)address - (uintptr_t)memory->start;
    return offset < memory->size && size <= memory->size - offset;
}

/* Queues. One thread at a time uses a queue, whose work runs in order and in the background. */

enum {
    DEVICE_MARKS = 2
};

struct device_queue;

/* A queue of our own, on MEMORY's device. It waits for no stream of the program's. */
struct device_queue *device_queue_take(const struct device_memory *memory);

/* Waits for its work, and keeps it for later. Accepts NULL. */
void device_queue_give(struct device_queue *queue);

/* The program's own STREAM as a queue without marks, or NULL. `free` undoes this. */
struct device_queue *device_queue_wrap(void *stream);

/* Rows of one WIDTH, which begin a pitch apart. Either side may be any kind of memory. */
struct device_copy {
    char *to;
    const char *from;
    size_t width;
    size_t rows;
    size_t to_pitch;
    size_t from_pitch;
};

enum {
    DEVICE_PITCH_MAX = INT32_MAX
};

void device_queue_copy(struct device_queue *queue, struct device_copy copy);

/* Waits for all of its work. */
void device_queue_finish(struct device_queue *queue);

/* MARK is below DEVICE_MARKS. The second says whether all work before the first is done. */
void device_queue_mark(struct device_queue *queue, int mark);
bool device_queue_has_passed(struct device_queue *queue, int mark);

/* FLAG lies in pinned memory. The wait ends once it has reached VALUE, modulo 2^32. */
void device_queue_write(struct device_queue *queue, _Atomic uint32_t *flag, uint32_t value);
void device_queue_wait(struct device_queue *queue, _Atomic uint32_t *flag, uint32_t value);

/* Pinning, without which a copy is slower and may not run in the background. */

/* Starts zeroed. */
struct device_pin {
    struct device_context *context;
};

/* Does nothing if the memory is still pinned. It then is for every device, not only QUEUE's. */
bool device_pin(struct device_pin *pin, struct device_queue *queue, void *memory, size_t size);

/* May wait for all work on the device. Accepts memory that is not pinned. */
void device_unpin(struct device_pin *pin, void *memory);

/* Sharing an allocation with another process of the node. */

struct device_handle {
    char bytes[64];
};

struct device_mapping {
    char *start;
    struct device_context *context;
};

bool device_export(const struct device_memory *memory, struct device_handle *handle);

/* Maps it for the queues of QUEUE's context. */
bool device_import(struct device_mapping *mapping, struct device_queue *queue,
                   const struct device_handle *handle);
bool device_mapping_suits(const struct device_mapping *mapping, const struct device_queue *queue);
void device_unmap(struct device_mapping *mapping);
