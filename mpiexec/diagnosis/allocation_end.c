#include "mpiexec/diagnosis/allocation_end.h"

#include "base/connection.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/diagnosis/slurm_job.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum {
    FIRST_QUERY_SECONDS = 30, /* so that short jobs do not load the controller */
    NEAR_QUERY_SECONDS = 60,
    FAR_QUERY_SECONDS = 1800,
    ROUNDING_SECONDS = 2,
};

struct allocation_end {
    struct event_base *loop;
    const struct starter *starter;
    allocation_end_callback *callback;
    void *arg;
    double end; /* by loop_now; INFINITY if there is none, or it is not known */
    struct event *next_query;
    struct connection *answer;
};

/* [[DAYS-]HOURS:]MINUTES:SECONDS. A time that has run out is "INVALID". NAN if TEXT is none. */
static double read_time_left(struct bytes text)
{
    if (bytes_start_with(text, "UNLIMITED"))
        return INFINITY;
    if (bytes_start_with(text, "INVALID"))
        return 0;
    uint32_t days = 0;
    if (text.len == 0 ||
        (bytes_contain(text, "-") && !bytes_to_number(bytes_split(&text, '-'), UINT32_MAX, &days)))
        return NAN;
    double seconds = 0;
    for (uint32_t part; text.len > 0; seconds = seconds * 60 + part) {
        if (!bytes_to_number(bytes_split(&text, ':'), 60, &part))
            return NAN;
    }
    return days * 86400.0 + seconds;
}

static double seconds_to_notice(const struct allocation_end *watch)
{
    return MIN(watch->end - loop_now() - ALLOCATION_END_NOTICE_SECONDS, FAR_QUERY_SECONDS);
}

static void conclude(struct allocation_end *watch)
{
    double wait = seconds_to_notice(watch);
    bool is_near = wait < ROUNDING_SECONDS;
    loop_after(watch->next_query, is_near ? NEAR_QUERY_SECONDS : wait);
    watch->callback(watch->arg, is_near);
}

static void on_answer(void *arg)
{
    struct allocation_end *watch = arg;
    if (!connection_ended(watch->answer))
        return;
    double left = read_time_left(slurm_job_read(connection_input(watch->answer), slurm_job_own()));
    if (!isnan(left))
        watch->end = loop_now() + left;
    connection_destroy(watch->answer);
    watch->answer = NULL;
    conclude(watch);
}

static void query(void *arg)
{
    struct allocation_end *watch = arg;
    int fd = slurm_job_ask(watch->starter, slurm_job_own(), "%L");
    if (fd >= 0)
        watch->answer = connection_create(watch->loop, fd, -1, on_answer, watch);
    else
        conclude(watch);
}

struct allocation_end *allocation_end_watch(struct event_base *loop, const struct starter *starter,
                                            allocation_end_callback *callback, void *arg)
{
    if (!slurm_job_own())
        return NULL;
    struct allocation_end *watch = memory_zeroed(1, sizeof *watch);
    *watch = (struct allocation_end){loop, starter, callback, arg, .end = INFINITY};
    watch->next_query = loop_timer(loop, query, watch);
    uint32_t end; /* Slurm sets it from 23.02 on, and it stays when the limit is raised */
    if (text_to_number(getenv("SLURM_JOB_END_TIME"), UINT32_MAX, &end))
        watch->end = loop_now() + difftime(end, time(NULL));
    loop_after(watch->next_query,
               isinf(watch->end) ? FIRST_QUERY_SECONDS : MAX(seconds_to_notice(watch), 1));
    return watch;
}

void allocation_end_destroy(struct allocation_end *watch)
{
    if (!watch)
        return;
    connection_destroy(watch->answer);
    loop_forget(&watch->next_query);
    free(watch);
}
