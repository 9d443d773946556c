#include "mpi/io/nonblocking.h"

#include "base/memory.h"
#include "mpi/io/collective_write.h"
#include "mpi/io/worker.h"
#include "mpi/p2p/waiting.h"
#include "mpi/util/timing.h"

#include <stdlib.h>
#include <sys/param.h>

/* A hand-over takes some microseconds, so an access that takes less than this is not worth one. */
#define QUICK_ACCESS (100 * MICROSECOND)

/* Another rank's answer often follows at once, and to sleep and wake takes about half as long. */
#define DRIVER_SPIN (50 * MICROSECOND)

/* What is taken to be quick in a local file, until its accesses show otherwise. */
enum {
    LOCAL_QUICK_SIZE = 512 << 10
};

struct queued_access {
    struct io_access access;
    struct request *request;
    struct list_link link;
    struct io_job disk_job;
    bool is_at_disk;                /* a write's job has begun, and we have not seen its end */
    struct collective_write *write; /* NULL if it is independent */
    bool is_reported;
};

/* Under the VCI's lock, but for the workers. */
struct io_queues {
    struct list independent;
    struct list collective;
    struct task task; /* there unless both are empty */
    struct io_worker disk_worker;
    struct io_worker driver;
    struct io_job driving;
    bool is_driven;
};

/* Of all files. Under the VCI's lock. */
static int independent_count;

static size_t first_quick_size(const struct file *file)
{
    return file_system_is_local(file->disk.file_system) ? LOCAL_QUICK_SIZE : 0;
}

void nonblocking_open(struct file *file)
{
    for (size_t i = 0; i < COUNT_OF(file->quick_sizes); i++)
        file->quick_sizes[i] = first_quick_size(file);
}

static bool is_quick(const struct io_access *access, size_t size)
{
    const struct file *file = access->file;
    /* In atomic mode, it may have to wait for another rank's lock. */
    return size == 0 || (size <= file->quick_sizes[access->writing] && !file->atomic);
}

/* An access of SIZE bytes has succeeded, and TOOK that long. */
static void learn_speed(const struct io_access *access, size_t size, int64_t took)
{
    _Atomic size_t *quick_size = &access->file->quick_sizes[access->writing];
    if (took > QUICK_ACCESS && size <= *quick_size)
        *quick_size = size / 2;
    else if (took <= QUICK_ACCESS && size > *quick_size)
        *quick_size = size;
}

bool nonblocking_is_immediate(const struct io_access *access)
{
    /* A user's function must not be called by a thread of ours, and a read needs it last. */
    if (!access->writing && pack_stream_calls_user(&access->stream))
        return true;
    return is_quick(access, access->stream.size);
}

static void use_disk(struct io_job *own)
{
    struct queued_access *self = CONTAINER_OF(own, struct queued_access, disk_job);
    size_t size = self->write ? collective_write_disk_size(self->write) : self->access.stream.size;
    int64_t start = timing_now();
    if (self->write)
        collective_write_use_disk(self->write);
    else
        access_independently(&self->access);
    if (!self->access.result.fault.class)
        learn_speed(&self->access, size, timing_now() - start);
}

static void use_disk_here(struct queued_access *self)
{
    use_disk(&self->disk_job);
    atomic_store_explicit(&self->disk_job.is_done, true, memory_order_release);
}

static bool is_empty(const struct io_queues *queues)
{
    return !queues || (!queues->independent.first && !queues->collective.first);
}

static struct queued_access *first_of(const struct list *queue)
{
    return LIST_ITEM(queue->first, struct queued_access, link);
}

static void finish(struct io_queues *queues, struct queued_access *self)
{
    list_remove(self->write ? &queues->collective : &queues->independent, &self->link);
    independent_count -= !self->write;
    if (is_empty(queues))
        vci_remove_task(vci_default, &queues->task);
    request_complete(self->request);
}

/* The driver can let go of the lock. A poll cannot, so it uses the disk itself only for a quick
 * write that keeps no other thread of the program's waiting. */
static void send_to_disk(struct io_queues *queues, struct queued_access *self)
{
    self->is_at_disk = true;
    self->disk_job.is_done = false;
    if (queues->is_driven) {
        vci_unlock(vci_default);
        use_disk_here(self);
        vci_lock(vci_default);
        return;
    }
    bool may_stay =
        !threads_are_multiple && is_quick(&self->access, collective_write_disk_size(self->write));
    if (may_stay || !io_worker_submit(&queues->disk_worker, &self->disk_job))
        use_disk_here(self);
}

/* Returns whether anything moved. */
static bool advance_collective(struct io_queues *queues, bool is_driver)
{
    bool moved = false;
    for (struct queued_access *self; (self = first_of(&queues->collective)); moved = true) {
        if (self->is_at_disk && !self->disk_job.is_done)
            break;
        self->is_at_disk = false;
        moved |= collective_write_advance(self->write);
        if (self->write->phase == WRITE_DONE)
            finish(queues, self);
        else if (self->write->phase == WRITE_NEEDS_DISK && is_driver == queues->is_driven)
            send_to_disk(queues, self);
        else
            break;
    }
    return moved;
}

static bool advance(struct task *task)
{
    struct io_queues *queues = CONTAINER_OF(task, struct io_queues, task);
    bool moved = advance_collective(queues, false);
    for (struct queued_access *self;
         (self = first_of(&queues->independent)) && self->disk_job.is_done; moved = true)
        finish(queues, self);
    return moved;
}

/* While it sleeps, only other ranks can give it work. */
static void sleep_as_driver(struct backoff *backoff)
{
    deadlock_report_set_idle(true);
    vci_sleep(vci_default, backoff);
    deadlock_report_set_idle(false);
}

/* It leaves the other tasks alone, since they may call the user's functions. */
static void drive(struct io_job *own)
{
    struct io_queues *queues = CONTAINER_OF(own, struct io_queues, driving);
    struct vci *vci = vci_default;
    struct backoff backoff = {0};
    vci_lock(vci);
    for (int64_t last_move = timing_now(); queues->collective.first;) {
        bool moved = vci_poll_wires(vci, true);
        if (advance_collective(queues, true) || moved) {
            vci_notify(vci);
            deadlock_report_break();
            backoff = (struct backoff){0};
            last_move = timing_now();
        } else if (node->crowded || timing_now() - last_move > DRIVER_SPIN) {
            sleep_as_driver(&backoff);
        }
        if (queues->collective.first && vci_is_wanted(vci)) {
            vci_unlock(vci);
            timing_yield();
            vci_lock(vci);
        }
    }
    queues->is_driven = false;
    vci_unlock(vci);
}

static struct io_queues *enqueue(struct queued_access *self)
{
    struct file *file = self->access.file;
    if (!file->queues) {
        file->queues = memory_zeroed(1, sizeof *file->queues);
        file->queues->task.advance = advance;
        file->queues->driving.run = drive;
    }
    struct io_queues *queues = file->queues;
    if (is_empty(queues))
        vci_add_task(vci_default, &queues->task);
    list_append(self->write ? &queues->collective : &queues->independent, &self->link);
    independent_count += !self->write;
    return queues;
}

static int report(struct request *request, MPI_Status *status)
{
    struct queued_access *self = request->state;
    self->is_reported = true;
    if (self->access.result.fault.class)
        error_blame(&self->access.file->object);
    return io_result_report(&self->access.result, status);
}

static void destroy(struct request *request)
{
    struct queued_access *self = request->state;
    const struct fault *fault = &self->access.result.fault;
    if (fault->class && !self->is_reported)
        fault_set(&self->access.file->unreported, fault->class, "in a freed request: %s",
                  fault->text);
    pack_stream_close(&self->access.stream);
    object_release(self->access.file);
    free(self->write);
    free(self);
}

/* With no communicator, its errors go to the file. Under the VCI's lock. */
static struct request *create_request(struct queued_access *self)
{
    static const struct request_class alone = {.report = report, .destroy = destroy};
    static const struct request_class together = {
        .report = report, .destroy = destroy, .is_collective = true};
    self->request = request_create(self->write ? &together : &alone, vci_default, NULL);
    self->request->state = self;
    return self->request;
}

static void start_independent(struct queued_access *self, bool is_immediate)
{
    struct file *file = self->access.file;
    vci_lock(vci_default);
    create_request(self);
    /* It does not overtake earlier ones, unless no thread of ours may do it. */
    bool must_queue = !is_immediate || (file->queues && file->queues->independent.first);
    if (pack_stream_calls_user(&self->access.stream))
        must_queue = false;
    struct io_queues *queues = must_queue ? enqueue(self) : NULL;
    vci_unlock(vci_default);
    if (queues && io_worker_submit(&queues->disk_worker, &self->disk_job))
        return;
    use_disk_here(self);
    vci_lock(vci_default);
    if (queues)
        vci_notify(vci_default);
    else
        request_complete(self->request);
    vci_unlock(vci_default);
}

static void start_collective(struct queued_access *self)
{
    struct file *file = self->access.file;
    self->write = memory_zeroed(1, sizeof *self->write);
    collective_write_init(self->write, &self->access);
    /* One slow access to a local disk is no reason to turn the locks on for good. */
    bool is_long = self->access.stream.size > MAX(file->quick_sizes[true], first_quick_size(file));
    if (is_long)
        threads_switch_on();

    vci_lock(vci_default);
    if (is_long)
        lock_give_up_favor(&vci_default->lock);
    create_request(self);
    self->write->tags = file_next_tags(file);
    struct io_queues *queues = enqueue(self);
    if (queues->collective.first == &self->link)
        collective_write_advance(self->write);
    bool needs_driver = is_long && !queues->is_driven;
    queues->is_driven |= is_long;
    vci_notify(vci_default);
    vci_unlock(vci_default);

    if (needs_driver && !io_worker_submit(&queues->driver, &queues->driving)) {
        vci_lock(vci_default);
        queues->is_driven = false;
        vci_notify(vci_default);
        vci_unlock(vci_default);
    }
}

struct request *nonblocking_start(const struct io_access *access)
{
    struct queued_access *self = memory_resize(NULL, 1, sizeof *self);
    *self = (struct queued_access){.access = *access, .disk_job.run = use_disk};
    object_retain(access->file);
    if (access->writing && !access->result.fault.class && pack_stream_calls_user(&access->stream))
        pack_stream_take_ahead(&self->access.stream, &self->access.result.fault);
    if (access->is_collective)
        start_collective(self);
    else
        start_independent(self, nonblocking_is_immediate(&self->access));
    return self->request;
}

void nonblocking_wait(struct file *file)
{
    struct backoff backoff = {0};
    vci_lock(vci_default);
    while (!is_empty(file->queues))
        vci_wait(vci_default, &backoff);
    vci_unlock(vci_default);
}

void nonblocking_take_fault(struct file *file, struct fault *fault)
{
    vci_lock(vci_default);
    if (file->unreported.class)
        fault_set(fault, file->unreported.class, "%s", file->unreported.text);
    file->unreported.class = MPI_SUCCESS;
    vci_unlock(vci_default);
}

void nonblocking_close(struct file *file)
{
    nonblocking_wait(file);
    if (!file->queues)
        return;
    io_worker_stop(&file->queues->disk_worker);
    io_worker_stop(&file->queues->driver);
    free(file->queues);
    file->queues = NULL;
}

void nonblocking_finish(void)
{
    struct backoff backoff = {0};
    vci_lock(vci_default);
    while (independent_count > 0)
        vci_wait(vci_default, &backoff);
    vci_unlock(vci_default);
}
