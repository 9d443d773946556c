#include "mpiexec/run/run.h"

#include "mpiexec/placement/simulated_hosts.h"

void run_step(const struct run *run, struct run_event event)
{
    run->step(run->arg, event);
}

void run_fail(const struct run *run, const char *why)
{
    run_step(run, (struct run_event){.type = EVENT_FAILED, .text = why});
}

void run_check_finished(const struct run *run)
{
    if (!run_is_active(run))
        loop_soon(run->finish);
}

bool run_is_active(const struct run *run)
{
    return run->lifecycle.state == RUN_ACTIVE;
}

const char *run_host_of(const struct run *run, struct proc proc)
{
    if (run->placement->simulated)
        return simulated_hosts_name(run->placement->simulated, proc.rank);
    return nodes_name(&run->placement->nodes, job_table_node_of(&run->job_table, proc));
}

void run_reply(const struct run *run, struct proc proc, uint32_t call, bool ok, struct bytes value)
{
    struct message reply = {.type = MESSAGE_REPLY, .proc = proc, .reply = {call, ok, value}};
    children_send(run->children, job_table_node_of(&run->job_table, proc), &reply);
}

void run_retire_job(struct run *run, uint32_t job)
{
    if (run_is_active(run) && !job_table_is_retired(&run->job_table, job))
        children_broadcast(run->children,
                           &(struct message){.type = MESSAGE_JOB_OVER, .proc = {job, 0}});
    job_table_retire(&run->job_table, job);
}
