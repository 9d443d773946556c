#include "mpiexec/run/run_event.h"

#include "process/signals.h"

#include <stdio.h>
#include <string.h>

struct rank_name run_event_name_rank(struct proc proc, const char *host)
{
    struct rank_name name;
    if (proc.job == 0)
        snprintf(name.text, sizeof name.text, "rank %u on %s", proc.rank, host);
    else
        snprintf(name.text, sizeof name.text, "rank %u of spawned job %u on %s", proc.rank,
                 proc.job, host);
    return name;
}

static void explain_oom(enum oom_evidence oom, struct error *text)
{
    if (oom == OOM_IN_CGROUP)
        error_advise(text, "out of memory, by its cgroup's count of OOM kills");
    else if (oom == OOM_ON_NODE)
        error_advise(text, "probably out of memory, by its node's count of OOM kills");
    else if (oom == OOM_ELSEWHERE)
        error_advise(text, "its node counts an OOM kill, but outside the job's cgroup");
}

void run_event_describe(const struct run_event *event, const char *circumstance, bool is_brief,
                        struct error *text)
{
    struct rank_name who = run_event_name_rank(event->proc, event->host);
    int number = event->number;
    if (event->type == EVENT_RANK_FAILED)
        error_set(text, "%s: %s", who.text, event->text);
    else if (event->fate == RANK_HUNG_UP)
        error_set(text, "%s closed its PMI connection%s", who.text, circumstance);
    else if (event->fate == RANK_EXITED)
        error_set(text, "%s exited with status %d%s", who.text, number, circumstance);
    else if (is_brief)
        error_set(text, "%s was killed by signal %d%s", who.text, number, circumstance);
    else
        error_set(text, "%s was killed by %s (%s)%s", who.text, signals_name(number).text,
                  strsignal(number), circumstance);
    if (!is_brief)
        explain_oom(event->oom, text);
}
