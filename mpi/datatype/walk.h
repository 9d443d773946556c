/* walk: goes through a dataloop, from any packed offset on, one innermost loop at a time. */
#pragma once

#include "mpi/datatype/dataloop.h"

/* Displacements are from the buffer, in arithmetic that wraps. A walk must not be moved. */
struct walk {
    const struct dataloop_step *leaf; /* has no `steps` */
    uintptr_t displacement;           /* of the leaf's first byte */

    struct dataloop_step top;
    size_t depth;
    struct walk_frame {
        const struct dataloop_step *step;
        uintptr_t displacement; /* of the current repeat */
        size_t repeat;
        size_t index;
    } * frames, inline_frames[8];
};

/* For the packed bytes from OFFSET to END, of which there is at least one. Returns how many of the
 * first leaf's bytes precede OFFSET. */
size_t walk_begin(struct walk *walk, const struct datatype *type, size_t offset, size_t end);
void walk_end(struct walk *walk);

/* The index of the run in STEP's list that holds the byte at OFFSET of its body. */
size_t step_find_run(const struct dataloop_step *step, size_t offset);

/* Goes to the next leaf. END must lie beyond the present one. */
static inline void walk_advance(struct walk *walk)
{
    struct walk_frame *frame = &walk->frames[walk->depth - 1];
    while (++frame->index == frame->step->count) {
        if (++frame->repeat < frame->step->repeats) {
            frame->displacement += (uintptr_t)frame->step->stride;
            frame->index = 0;
            break;
        }
        frame--;
    }
    const struct dataloop_step *step = &frame->step->steps[frame->index];
    uintptr_t displacement = frame->displacement + (uintptr_t)step->displacement;
    while (step->steps) {
        *++frame = (struct walk_frame){step, displacement, 0, 0};
        step = step->steps;
        displacement += (uintptr_t)step->displacement;
    }
    walk->depth = (size_t)(frame - walk->frames) + 1;
    walk->leaf = step;
    walk->displacement = displacement;
}
