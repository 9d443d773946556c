/* schedule: the steps that one rank takes in a collective.
 *
 * An algorithm only adds steps, and so serves every form. A blocking call takes them at each
 * schedule_wait, and keeps them on its stack. The other forms record them all for a request.
 * Steps begin in their order; only messages then go on in the background, until the next wait. */
#pragma once

#include "mpi/coll/schedule/team.h"
#include "mpi/p2p/vci.h"
#include "mpi/util/arguments.h"

enum {
    SCHEDULE_INLINE_SIZE = 4096,
    SCHEDULE_ALIGNMENT = 16,
    SCHEDULE_WINDOW = 16, /* how many peers an algorithm should talk to between two waits */
};

struct reduction;

struct schedule {
    struct comm *comm;
    struct form form;
    int tag;
    bool exact;             /* a message that is too short is an error too */
    bool aborted;           /* a member has died, so no further step is taken */
    struct outcome outcome; /* the first error */

    struct schedule_step *first;
    struct schedule_step **end;
    struct schedule_step *next;    /* to be taken */
    struct schedule_step *oldest;  /* that may be under way */
    struct schedule_step *spare;   /* those that a blocking call has finished with */
    struct schedule_step *attempt; /* until schedule_rejoin */

    struct task task;
    struct request *request;
    struct hold *holds;
    struct mirrored *mirrors;
    struct shm_region *region; /* a persistent collective's own */
    void (*destroy_region)(struct shm_region *region);

    struct chunk *chunks;
    char *unused;
    size_t unused_size;
    _Alignas(SCHEDULE_ALIGNMENT) char inline_memory[SCHEDULE_INLINE_SIZE];
};

/* Locks the VCI. STORAGE is used if the call is a blocking one. */
struct schedule *schedule_open(struct schedule *storage, struct comm *comm, struct form form);

/* Finishes the collective, or makes its request, and unlocks. Returns an error class. */
int schedule_close(struct schedule *schedule);

static inline bool schedule_is_blocking(const struct schedule *schedule)
{
    return schedule->form.kind == FORM_BLOCKING;
}

/* Whether a call involves no other rank and no request, and so may do without a schedule. */
static inline bool schedule_is_needless(const struct comm *comm, struct form form)
{
    return comm->size == 1 && !comm_is_inter(comm) && form.kind == FORM_BLOCKING;
}

void *schedule_allocate_slowly(struct schedule *schedule, size_t size)
    __attribute__((returns_nonnull));

/* Memory that lasts as long as the schedule. */
static inline void *schedule_allocate(struct schedule *schedule, size_t size)
{
    size = (size + SCHEDULE_ALIGNMENT - 1) / SCHEDULE_ALIGNMENT * SCHEDULE_ALIGNMENT;
    if (UNLIKELY(size > schedule->unused_size))
        return schedule_allocate_slowly(schedule, size);
    char *memory = schedule->unused;
    schedule->unused += size;
    schedule->unused_size -= size;
    return memory;
}

static inline struct payload schedule_scratch(struct schedule *schedule, size_t size)
{
    return payload_bytes(schedule_allocate(schedule, size), size);
}

void schedule_add_hold(struct schedule *schedule, struct object *object);

/* The user may free a type or an operation as soon as the call has returned. This keeps one alive,
 * as the steps do for the types of their payloads. Accepts NULL. */
static inline void schedule_hold(struct schedule *schedule, void *object)
{
    if (!schedule_is_blocking(schedule) && object && ((struct object *)object)->destroy)
        schedule_add_hold(schedule, object);
}

/* What a collective does with a buffer. One that it may leave partly unwritten counts as both. */
enum buffer_use {
    BUFFER_READ = 1,
    BUFFER_WRITTEN = 2,
    BUFFER_UPDATED = BUFFER_READ | BUFFER_WRITTEN,
};

/* The steps work only on host memory. If the COUNT parts of the user's BUFFER are on a GPU, this
 * returns a mirror's address to use in its place. The mirror is loaded before the first step, and
 * stored after the last. */
void *schedule_mirror(struct schedule *schedule, const void *buffer, const struct payload *parts,
                      int count, enum buffer_use use);

/* The same for COUNT of TYPE. */
void *schedule_mirror_vector(struct schedule *schedule, const void *buffer, MPI_Count count,
                             struct datatype *type, enum buffer_use use);

/* Between two ranks, messages match in the order of their steps. */
void schedule_send(struct schedule *schedule, const struct team *team, int member,
                   struct payload payload);
void schedule_receive(struct schedule *schedule, const struct team *team, int member,
                      struct payload payload);

/* Later steps begin once all messages so far are done. */
void schedule_wait(struct schedule *schedule);

void schedule_copy(struct schedule *schedule, struct payload to, struct payload from);

/* OUT = LEFT op RIGHT, as reduction_combine has it. */
void schedule_combine(struct schedule *schedule, const struct reduction *reduction,
                      const void *left, const void *right, void *out, MPI_Count count);

void schedule_call(struct schedule *schedule, void (*call)(void *state), void *state);

enum attempt_result {
    ATTEMPT_BLOCKED,
    ATTEMPT_PROGRESSED,
    ATTEMPT_DONE,
    ATTEMPT_DECLINED,
};

/* A step that is polled until it is done. The steps from it to schedule_rejoin, if that is called,
 * are a fallback, which is taken only if it declines. Not for a blocking call. ARM_WAKEUP may be
 * NULL. If it returns true, polling stops until it calls schedule_wake. */
void schedule_attempt(struct schedule *schedule, enum attempt_result (*poll)(void *state),
                      bool (*arm_wakeup)(void *state), void *state);

void schedule_wake(struct schedule *schedule);

/* Ends the fallback of an attempt, if there is one, and then acts as schedule_wait. */
void schedule_rejoin(struct schedule *schedule);

/* Records an error: RANK sent SENT bytes where EXPECTED were due. */
void schedule_mismatch(struct schedule *schedule, int rank, size_t sent, size_t expected)
    __attribute__((cold));

bool schedule_abort_if_member_died(struct schedule *schedule) __attribute__((cold));

/* Whether a member has died. That error is then noted, and no further step is taken. */
static inline bool schedule_is_aborted(struct schedule *schedule)
{
    return UNLIKELY(schedule->comm->vci->lost_count) && schedule_abort_if_member_died(schedule);
}

/* LENGTH bytes from OFFSET on, of a payload that has no type. */
static inline struct payload payload_slice(struct payload whole, size_t offset, size_t length)
{
    return payload_bytes(address_add(whole.base, (MPI_Aint)offset), length);
}
