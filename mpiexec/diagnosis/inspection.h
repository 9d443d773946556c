/* inspection: detects deadlocks, and makes the report for --inspect and --timeout. Each begins with
 * a census, in which the proxies report what every rank is doing. */
#pragma once

#include "control/message.h"

enum {
    INSPECTION_SECONDS_MAX = 30
};

struct inspection;
struct run;

struct inspection *inspection_create(struct run *run);
void inspection_destroy(struct inspection *inspection);

/* Prints a report, and then has the lifecycle end the job. */
void inspection_time_out(struct inspection *inspection);

/* Prints what there is of such a report, and ends the job now. Otherwise it does nothing. */
void inspection_cut_short(struct inspection *inspection);

/* Takes a child's census, or its notice that all ranks of a node are blocked. */
int inspection_receive(struct inspection *inspection, uint32_t child, const struct message *message,
                       struct error *err);

/* What a rank sent last may still be on its way, so its end counts as progress. */
void inspection_note_exit(struct inspection *inspection);
