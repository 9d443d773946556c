#include "topology/cpus/assign.h"

#include "topology/cpus/ranking.h"
#include "topology/cpus/usable.h"

/* Ranks that follow each other and have the same policy. */
struct run {
    struct binding_request request;
    struct share *shares;
    uint32_t later; /* the node's ranks that follow them */
};

/* Equal parts are counted with the ranks of later programs, so that those find room. */
static int choose(const struct topology *topology, const struct run *run, struct error *err)
{
    struct binding_request request = run->request;
    uint32_t later = request.policy->bind.divides_all && !request.slots ? run->later : 0;
    request.count += later;
    int result = shares_choose(topology, &request, run->shares, err);
    shares_clear(run->shares + run->request.count, later);
    return result;
}

/* Leaves the ranks unbound, and returns false, if they would compete for a CPU. */
static bool choose_if_fits(const struct topology *topology, const struct run *run)
{
    const struct policy *policy = run->request.policy;
    bool counts_cores = policy->bind.kind == BIND_OBJECTS && policy->bind.level < LEVEL_CORE &&
                        !policy->bind.splits;
    if (counts_cores &&
        run->request.count > domains_count(topology, map_rule_cpu_level(&policy->map)))
        return false;
    struct error ignored;
    struct buffer overlap = {0};
    bool fits = choose(topology, run, &ignored) == 0 &&
                !shares_overlap(topology, &run->request, run->shares, &overlap);
    buffer_free(&overlap);
    if (!fits)
        shares_clear(run->shares, run->request.count);
    return fits;
}

static bool choose_among_free(const struct topology *topology, const struct run *run,
                              hwloc_const_bitmap_t taken)
{
    struct topology free_cpus = {topology->hwloc, bitmap_copy(topology->allowed)};
    if (run->request.policy->bind.prefers_free)
        hwloc_bitmap_andnot(free_cpus.allowed, free_cpus.allowed, taken);
    bool fits = choose_if_fits(&free_cpus, run);
    hwloc_bitmap_free(free_cpus.allowed);
    return fits;
}

/* OpenMP would pin the threads of every unbound rank to the node's first CPUs, so ranks with pinned
 * threads are bound even if they outnumber the CPUs. */
static int give_way(const struct topology *topology, struct run run, struct buffer *warning,
                    struct error *err)
{
    struct policy policy = *run.request.policy;
    if (policy.map.count && domains_count(topology, policy.map.level) == 0 && warning->len == 0)
        buffer_printf(warning, "-map-by: the node has no %s", level_noun(policy.map.level));
    if (!policy.task.needs_own_cpus)
        return 0;
    policy.bind = bind_rule_equal_parts();
    run.request.policy = &policy;
    if (policy.task.pins_threads)
        return choose(topology, &run, err);
    choose_if_fits(topology, &run);
    return 0;
}

static int choose_within(const struct topology *topology, const struct run *run,
                         hwloc_const_bitmap_t taken, struct buffer *warning, struct error *err)
{
    const struct bind_rule *bind = &run->request.policy->bind;
    if (run->request.slots)
        return choose(topology, run, err);
    if ((bind->is_implied || bind->prefers_free) && choose_among_free(topology, run, taken))
        return 0;
    return bind->is_implied ? give_way(topology, *run, warning, err) : choose(topology, run, err);
}

/* EARLIER are the CPUs of the job's programs so far. */
static int assign_run(const struct topology *topology, const struct run *run,
                      hwloc_const_bitmap_t earlier, hwloc_const_bitmap_t taken,
                      struct buffer *warning, struct error *err)
{
    const struct policy *policy = run->request.policy;
    struct topology usable;
    int result = usable_find(&usable, topology, policy, err);
    struct topology left = {usable.hwloc, bitmap_copy(usable.allowed)};
    bool names_cpus = run->request.slots || bind_rule_names_cpus(&policy->bind);
    if (!names_cpus && !hwloc_bitmap_isincluded(left.allowed, earlier))
        hwloc_bitmap_andnot(left.allowed, left.allowed, earlier);
    if (result == 0)
        result = choose_within(&left, run, taken, warning, err);
    if (result == 0 && !names_cpus && policy->rank_level != LEVEL_MACHINE)
        ranking_apply(&left, policy->rank_level, run->shares, run->request.count);

    /* A rank with no CPUs of its own still keeps to those that it may use. */
    for (uint32_t i = 0; i < run->request.count && result == 0; i++) {
        if (!run->shares[i].cpus && !hwloc_bitmap_isequal(usable.allowed, topology->allowed))
            run->shares[i] = (struct share){bitmap_copy(usable.allowed), false};
    }
    hwloc_bitmap_free(left.allowed);
    hwloc_bitmap_free(usable.allowed);
    return result;
}

static struct run run_from(const struct binding_request *request, struct share *shares,
                           uint32_t first)
{
    const struct policy *const *policies = request->policies;
    uint32_t end = first + 1;
    while (end < request->count && (!policies || policies[end] == policies[first]))
        end++;
    struct run run = {*request, shares + first, request->count - end};
    run.request.policy = policies ? policies[first] : request->policy;
    run.request.count = end - first;
    run.request.ranks += first;
    run.request.slots = request->slots ? request->slots + first : NULL;
    return run;
}

int assign_shares(const struct topology *topology, const struct binding_request *request,
                  hwloc_const_bitmap_t taken, struct share *shares, struct buffer *warning,
                  struct error *err)
{
    hwloc_bitmap_t earlier = bitmap_create();
    int result = 0;
    for (uint32_t first = 0; first < request->count && result == 0;) {
        struct run run = run_from(request, shares, first);
        result = assign_run(topology, &run, earlier, taken, warning, err);
        shares_add_exclusive(earlier, run.shares, run.request.count);
        first += run.request.count;
    }
    hwloc_bitmap_free(earlier);
    return result;
}
