/* A schedule's memory, and how it is run by a blocking, a nonblocking and a persistent call. */
#include "mpi/coll/schedule/schedule.h"

#include "base/memory.h"
#include "mpi/coll/schedule/steps.h"
#include "mpi/datatype/mirror.h"
#include "mpi/p2p/request.h"

#include <stdlib.h>

/* A tag is a serial number, above it the form of the call, and above that a flag. */
enum {
    TAG_FORM_SHIFT = 28,
    TAG_SERIAL = (1 << TAG_FORM_SHIFT) - 1,
    TAG_INTER = 1 << 30, /* keeps it apart from collectives called on the local communicator */
};

enum {
    CHUNK_SIZE = 4 * SCHEDULE_INLINE_SIZE,
    SPARES_MAX = 4,
};

struct chunk {
    struct chunk *next;
    _Alignas(SCHEDULE_ALIGNMENT) char bytes[];
};

struct hold {
    struct hold *next;
    struct object *object;
};

struct mirrored {
    struct mirrored *next;
    struct mirror *mirror;
    enum buffer_use use;
};

/* By VCI, and under its lock. A schedule is too large for malloc's quickest way. */
static struct spare_schedules {
    _Alignas(CACHE_LINE) int count;
    struct schedule *items[SPARES_MAX];
} spares[VCIS_MAX];

static struct schedule *allocate_schedule(const struct vci *vci)
{
    struct spare_schedules *own = &spares[vci->index];
    return own->count ? own->items[--own->count] : memory_check(malloc(sizeof(struct schedule)));
}

static void free_schedule(const struct vci *vci, struct schedule *schedule)
{
    struct spare_schedules *own = &spares[vci->index];
    if (own->count < SPARES_MAX)
        own->items[own->count++] = schedule;
    else
        free(schedule);
}

static char *add_chunk(struct schedule *schedule, size_t size)
{
    struct chunk *chunk = memory_check(malloc(sizeof *chunk + size));
    chunk->next = schedule->chunks;
    schedule->chunks = chunk;
    return chunk->bytes;
}

static void free_chunks(struct schedule *schedule)
{
    for (struct chunk *chunk = schedule->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}

void *schedule_allocate_slowly(struct schedule *schedule, size_t size)
{
    if (size > SCHEDULE_INLINE_SIZE)
        return add_chunk(schedule, size);
    char *memory = add_chunk(schedule, CHUNK_SIZE);
    schedule->unused = memory + size;
    schedule->unused_size = CHUNK_SIZE - size;
    return memory;
}

void schedule_add_hold(struct schedule *schedule, struct object *object)
{
    if (schedule->holds && schedule->holds->object == object)
        return;
    struct hold *hold = schedule_allocate(schedule, sizeof *hold);
    *hold = (struct hold){schedule->holds, object_retain(object)};
    schedule->holds = hold;
}

void *schedule_mirror(struct schedule *schedule, const void *buffer, const struct payload *parts,
                      int count, enum buffer_use use)
{
    struct mirror *mirror = mirror_create(parts, count, NULL);
    if (!mirror)
        return (void *)buffer;
    struct mirrored *mirrored = schedule_allocate(schedule, sizeof *mirrored);
    *mirrored = (struct mirrored){schedule->mirrors, mirror, use};
    schedule->mirrors = mirrored;
    if (schedule_is_blocking(schedule) && (use & BUFFER_READ))
        mirror_load(mirror);
    return mirror_address(mirror, buffer);
}

void *schedule_mirror_vector(struct schedule *schedule, const void *buffer, MPI_Count count,
                             struct datatype *type, enum buffer_use use)
{
    struct payload whole = payload_of(buffer, count, type);
    return schedule_mirror(schedule, buffer, &whole, 1, use);
}

static void load_mirrors(struct schedule *schedule)
{
    for (struct mirrored *each = schedule->mirrors; each; each = each->next)
        if (each->use & BUFFER_READ)
            mirror_load(each->mirror);
}

static void store_mirrors(struct schedule *schedule)
{
    for (struct mirrored *each = schedule->mirrors; each; each = each->next)
        if (each->use & BUFFER_WRITTEN)
            mirror_store(each->mirror);
}

static void destroy_mirrors(struct schedule *schedule)
{
    for (struct mirrored *each = schedule->mirrors; each; each = each->next)
        mirror_destroy(each->mirror);
}

/* A persistent collective keeps its tag, so ranks may start several in different orders. The
 * other two forms are counted apart: MPI forbids mixing them in different orders, but other
 * libraries allow it, and mpi4py's MPI_Comm_iagree relies on that. */
static int next_tag(struct comm *comm, struct form form)
{
    int tag = (int)(comm->collectives_begun[form.kind]++ & TAG_SERIAL);
    return tag | (int)form.kind << TAG_FORM_SHIFT | (comm_is_inter(comm) ? TAG_INTER : 0);
}

struct schedule *schedule_open(struct schedule *storage, struct comm *comm, struct form form)
{
    vci_lock(comm->vci);
    struct schedule *schedule = form.kind == FORM_BLOCKING ? storage : allocate_schedule(comm->vci);
    schedule->comm = comm;
    schedule->form = form;
    schedule->tag = next_tag(comm, form);
    schedule->exact = schedule->aborted = false;
    schedule->outcome.error = MPI_SUCCESS;
    schedule->first = schedule->next = schedule->oldest = NULL;
    schedule->spare = schedule->attempt = NULL;
    schedule->end = &schedule->first;
    schedule->holds = NULL;
    schedule->mirrors = NULL;
    schedule->region = NULL;
    schedule->chunks = NULL;
    schedule->unused = schedule->inline_memory;
    schedule->unused_size = sizeof schedule->inline_memory;
    return schedule;
}

static void complete(struct schedule *schedule)
{
    store_mirrors(schedule);
    if (schedule->outcome.error)
        schedule->request->outcome = schedule->outcome;
    request_complete(schedule->request);
}

void schedule_wake(struct schedule *schedule)
{
    vci_resume_task(schedule->comm->vci, &schedule->task);
}

/* A schedule that is blocked sleeps. If every poll went through all that are under way, the time
 * would grow with the square of their number. */
static bool advance(struct task *task)
{
    struct schedule *schedule = CONTAINER_OF(task, struct schedule, task);
    bool moved = steps_take(schedule);
    if (steps_are_done(schedule)) {
        vci_remove_task(schedule->comm->vci, task);
        complete(schedule);
    } else if (UNLIKELY(!moved && task_is_among_others(task)) && steps_arm_wakeup(schedule)) {
        vci_suspend_task(schedule->comm->vci, task);
    }
    return moved;
}

static int start(struct request *request)
{
    struct schedule *schedule = request->state;
    schedule->aborted = false;
    schedule->outcome.error = MPI_SUCCESS;
    schedule->oldest = schedule->next = schedule->first;
    load_mirrors(schedule);
    steps_take(schedule);
    if (steps_are_done(schedule))
        complete(schedule);
    else
        vci_add_task(request->vci, &schedule->task);
    return MPI_SUCCESS;
}

static void destroy(struct request *request)
{
    struct schedule *schedule = request->state;
    for (struct hold *hold = schedule->holds; hold; hold = hold->next)
        object_release(hold->object);
    if (schedule->region)
        schedule->destroy_region(schedule->region);
    destroy_mirrors(schedule);
    free_chunks(schedule);
    free_schedule(request->vci, schedule);
}

static void make_request(struct schedule *schedule)
{
    static const struct request_class once = {.destroy = destroy, .is_collective = true};
    static const struct request_class persistent = {
        .start = start, .destroy = destroy, .is_collective = true};
    const struct request_class *class =
        schedule->form.kind == FORM_PERSISTENT ? &persistent : &once;
    struct request *request = request_create(class, schedule->comm->vci, schedule->comm);
    request->state = schedule;
    schedule->request = request;
    schedule->task.advance = advance;
    schedule->task.is_suspended = false;
    *schedule->form.request = request;
    if (class == &once)
        start(request);
}

int schedule_close(struct schedule *schedule)
{
    struct vci *vci = schedule->comm->vci;
    if (!schedule_is_blocking(schedule)) {
        make_request(schedule);
        vci_unlock(vci);
        return MPI_SUCCESS;
    }
    if (schedule->first)
        schedule_wait(schedule);
    vci_unlock(vci);
    if (UNLIKELY(schedule->mirrors)) {
        store_mirrors(schedule);
        destroy_mirrors(schedule);
    }
    free_chunks(schedule);
    return outcome_result(&schedule->outcome);
}
