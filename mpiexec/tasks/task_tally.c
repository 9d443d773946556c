#include "mpiexec/tasks/task_tally.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
};

static void write_time_left(double seconds, struct buffer *out)
{
    if (seconds < 100)
        buffer_printf(out, ", about %.0f s left", MAX(1, seconds));
    else if (seconds < 100 * MINUTE)
        buffer_printf(out, ", about %.0f min left", seconds / MINUTE);
    else
        buffer_printf(out, ", about %.1f h left", seconds / HOUR);
}

static size_t count_unfinished(const struct task_tally *tally)
{
    return tally->total - tally->earlier - tally->succeeded - tally->failed;
}

/* The rest are taken to be like those that have ended, and to run as many at a time as now. */
void task_tally_write_progress(const struct task_tally *tally, double running_seconds,
                               struct buffer *out)
{
    buffer_printf(out, "mpiexec: %zu/%zu done, %zu running, %zu failed",
                  tally->earlier + tally->succeeded, tally->total, tally->running, tally->failed);
    size_t ended = tally->succeeded + tally->failed;
    if (ended == 0 || tally->running == 0)
        return;
    double work = tally->ended_seconds / (double)ended * (double)count_unfinished(tally);
    write_time_left((work - running_seconds) / (double)tally->running, out);
}

void task_tally_write_summary(const struct task_tally *tally, struct buffer *out)
{
    buffer_printf(out, "%zu of %zu task%s succeeded", tally->earlier + tally->succeeded,
                  tally->total, text_plural(tally->total));
    if (tally->earlier)
        buffer_printf(out, " (%zu in an earlier run)", tally->earlier);
    if (tally->failed)
        buffer_printf(out, ", %zu failed", tally->failed);
    if (count_unfinished(tally))
        buffer_printf(out, ", %zu did not run", count_unfinished(tally));
}
