#include "mpi/rma/access.h"

#include "mpi/datatype/device_payload.h"
#include "mpi/rma/regions.h"
#include "mpi/transport/shm/process_vm.h"

#include <errno.h>
#include <sys/param.h>

enum {
    BOUNCE_SIZE = 32 << 10 /* for a derived type at the origin, which the kernel cannot follow */
};

bool area_bounds(const struct payload *area, uintptr_t *low, uintptr_t *high)
{
    const struct datatype *type = area->type;
    if (!type) {
        *low = (uintptr_t)area->base;
        *high = *low + area->size;
        return *low <= INTPTR_MAX - area->size;
    }
    __int128 span = (__int128)(area->size / (size_t)type->size - 1) * type->extent;
    __int128 start = (__int128)(intptr_t)area->base + type->true_lb;
    __int128 first = start + (span < 0 ? span : 0);
    __int128 end = start + type->true_extent + (span > 0 ? span : 0);
    *low = (uintptr_t)first;
    *high = (uintptr_t)end;
    return first >= 0 && end <= INTPTR_MAX;
}

bool access_is_inside(struct win *win, struct target *target, const struct rma_access *access)
{
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return regions_hold(win, target, access);
    uintptr_t low, high;
    uintptr_t base = (uintptr_t)target->base;
    return area_bounds(&access->area, &low, &high) && low >= base &&
           high - base <= (size_t)target->size;
}

static bool read_area(const struct target *target, const struct payload *area, size_t offset,
                      void *to, size_t length)
{
    if (target->reach == REACH_KERNEL)
        return process_vm_read(target->local_rank, area, offset, to, length);
    payload_read(area, offset, to, length);
    return true;
}

static bool write_area(const struct target *target, const struct payload *area, size_t offset,
                       const void *from, size_t length)
{
    if (target->reach == REACH_KERNEL)
        return process_vm_write(target->local_rank, area, offset, from, length);
    payload_write(area, offset, from, length);
    return true;
}

static bool put(const struct target *target, const struct rma_access *access, size_t offset,
                size_t end)
{
    const struct payload *from = &access->operand;
    size_t start = access->start;
    if (!from->type)
        return write_area(target, &access->area, start + offset, from->base + offset, end - offset);
    char piece[BOUNCE_SIZE];
    for (; offset < end; offset += sizeof piece) {
        size_t length = MIN(end - offset, sizeof piece);
        payload_read(from, offset, piece, length);
        if (!write_area(target, &access->area, start + offset, piece, length))
            return false;
    }
    return true;
}

static bool get(const struct target *target, const struct rma_access *access, size_t offset,
                size_t end)
{
    const struct payload *to = &access->result;
    size_t start = access->start;
    if (!to->type)
        return read_area(target, &access->area, start + offset, to->base + offset, end - offset);
    char piece[BOUNCE_SIZE];
    for (; offset < end; offset += sizeof piece) {
        size_t length = MIN(end - offset, sizeof piece);
        if (!read_area(target, &access->area, start + offset, piece, length))
            return false;
        payload_write(to, offset, piece, length);
    }
    return true;
}

/* The pair types have padding, which makes up less than half of any of them. */
static void combine_pairs(const struct rma_access *access, const char *operand, char *values,
                          size_t length)
{
    struct datatype *element = access->element;
    _Alignas(64) char left[2 * LOCKED_PIECE_MAX];
    _Alignas(64) char right[2 * LOCKED_PIECE_MAX];
    datatype_unpack(element, left, 0, operand, length);
    datatype_unpack(element, right, 0, values, length);
    op_apply(access->op, left, right, (MPI_Count)length / element->size, element);
    datatype_pack(element, right, 0, values, length);
}

/* Both are packed. */
static void combine(const struct rma_access *access, const char *operand, char *values,
                    size_t length)
{
    struct datatype *element = access->element;
    if (access->action == ACTION_SWAP) {
        if (memcmp(values, operand + length, length) == 0)
            memcpy(values, operand, length);
    } else if (access->op->code == OP_REPLACE) {
        memmove(values, operand, length);
    } else if (element->dense) {
        op_apply(access->op, operand, values, (MPI_Count)length / element->size, element);
    } else {
        combine_pairs(access, operand, values, length);
    }
}

static bool update_piece(const struct target *target, const struct rma_access *access,
                         size_t offset, size_t length)
{
    const struct payload *area = &access->area;
    size_t start = access->start + offset;
    size_t operand_left = offset < access->operand.size ? access->operand.size - offset : 0;
    size_t changed = MIN(length, operand_left);
    _Alignas(64) char packed[LOCKED_PIECE_MAX];
    const char *operand = address_add(access->operand.base, (MPI_Aint)offset);
    /* Programs give one variable as both operand and result, although they must not. */
    if ((access->operand.type || access->operand.base == access->result.base) && changed > 0) {
        payload_read(&access->operand, offset, packed, changed);
        operand = packed;
    }
    _Alignas(64) char copy[LOCKED_PIECE_MAX];
    bool in_place = target->reach == REACH_MAPPED && !area->type;
    char *values = in_place ? area->base + start : copy;

    accumulate_lock_take(target->locks);
    bool done = in_place || read_area(target, area, start, values, length);
    if (done && access->result.size > 0)
        payload_write(&access->result, offset, values, length);
    if (done && changed > 0) {
        combine(access, operand, values, changed);
        done = in_place || write_area(target, area, start, values, changed);
    }
    accumulate_lock_release(target->locks);
    return done;
}

static bool update(const struct target *target, const struct rma_access *access, size_t offset,
                   size_t end)
{
    size_t most = end - offset;
    if (most > LOCKED_PIECE_MAX)
        most = access_round_down(access, LOCKED_PIECE_MAX);
    for (; offset < end; offset += most)
        if (!update_piece(target, access, offset, MIN(end - offset, most)))
            return false;
    return true;
}

int access_perform_part(const struct target *target, const struct rma_access *access, size_t offset,
                        size_t length)
{
    bool done;
    if (access->action == ACTION_PUT)
        done = put(target, access, offset, offset + length);
    else if (access->action == ACTION_GET)
        done = get(target, access, offset, offset + length);
    else
        done = update(target, access, offset, offset + length);
    if (done)
        return MPI_SUCCESS;
    return errno == ESRCH ? MPI_ERR_PROC_ABORTED : MPI_ERR_OTHER;
}

static int perform(const struct target *target, const struct rma_access *access)
{
    bool is_mapped = target->reach == REACH_MAPPED;
    if (is_mapped && access->action == ACTION_PUT && access->operand.type)
        payload_copy(&access->area, &access->operand);
    else if (is_mapped && access->action == ACTION_GET && access->result.type)
        payload_copy(&access->result, &access->area);
    else
        return access_perform_part(target, access, 0, access->size);
    return MPI_SUCCESS;
}

struct payload access_locate_area(const struct target *target, struct payload area)
{
    return target->may_be_on_device ? payload_locate(area) : area;
}

int access_perform(const struct target *target, const struct rma_access *access)
{
    if (!device_may_be_in_use())
        return perform(target, access);
    struct rma_access located = *access;
    located.area = access_locate_area(target, access->area);
    return perform(target, &located);
}
