#include "mpi/datatype/walk.h"

#include "base/memory.h"

#include <stdlib.h>

/* The last of COUNT ascending numbers, SPACING bytes apart, that does not exceed OFFSET. */
static size_t search(const size_t *starts, size_t spacing, size_t count, size_t offset)
{
    size_t low = 0;
    while (offset > 0 && count > 1) {
        size_t half = count / 2;
        if (*(const size_t *)((const char *)starts + (low + half) * spacing) <= offset)
            low += half;
        count -= half;
    }
    return low;
}

size_t step_find_run(const struct dataloop_step *step, size_t offset)
{
    if (step->run_length > 0)
        return offset / step->run_length;
    return search(&step->runs->start, sizeof *step->runs, step->count, offset);
}

size_t walk_begin(struct walk *walk, const struct datatype *type, size_t offset, size_t end)
{
    size_t size = (size_t)type->size;
    dataloop_of_elements(&walk->top, type, end <= size ? 1 : (end - 1) / size + 1);
    walk->frames = walk->inline_frames;
    if (UNLIKELY(walk->top.depth > COUNT_OF(walk->inline_frames)))
        walk->frames = memory_resize(NULL, walk->top.depth, sizeof *walk->frames);
    walk->depth = 0;

    const struct dataloop_step *step = &walk->top;
    uintptr_t displacement = (uintptr_t)step->displacement;
    while (step->steps) {
        size_t repeat = offset / step->length;
        offset %= step->length;
        displacement += repeat * (uintptr_t)step->stride;
        size_t index = search(&step->steps->start, sizeof *step, step->count, offset);
        walk->frames[walk->depth++] = (struct walk_frame){step, displacement, repeat, index};
        step = &step->steps[index];
        offset -= step->start;
        displacement += (uintptr_t)step->displacement;
    }
    walk->leaf = step;
    walk->displacement = displacement;
    return offset;
}

void walk_end(struct walk *walk)
{
    if (walk->frames != walk->inline_frames)
        free(walk->frames);
}
