/* steps: takes the steps of a schedule. steps.c also has the functions that add them. */
#pragma once

#include "mpi/coll/schedule/schedule.h"

static inline bool steps_are_done(const struct schedule *schedule)
{
    return !schedule->oldest;
}

/* Goes as far as it can without waiting. Returns whether anything moved. */
bool steps_take(struct schedule *schedule);

/* After steps_take has stopped short. Returns whether schedule_wake will be called as soon as it
 * can go on. */
bool steps_arm_wakeup(struct schedule *schedule);
