#include "topology/cpus/assign.h"

#include "topology/cpus/ranking.h"
#include "topology/cpus/usable.h"

/* A node's ranks of one program: they follow each other, and have the same policy. */
struct app_ranks {
    struct binding_request request;
    struct share *shares;
    uint32_t later; /* the node's ranks that follow them */
};

/* Equal parts are counted with the ranks of later programs, so that those find room. */
static int choose(const struct topology *topology, const struct app_ranks *app, struct error *err)
{
    struct binding_request request = app->request;
    uint32_t later = request.policy->bind.divides_all && !request.slots ? app->later : 0;
    request.count += later;
    int result = shares_choose(topology, &request, app->shares, err);
    shares_clear(app->shares + app->request.count, later);
    return result;
}

/* Leaves the ranks unbound, and returns false, if they would compete for a CPU. */
static bool choose_if_fits(const struct topology *topology, const struct app_ranks *app)
{
    const struct policy *policy = app->request.policy;
    bool counts_cores = policy->bind.kind == BIND_OBJECTS && policy->bind.level < LEVEL_CORE &&
                        !policy->bind.splits;
    if (counts_cores &&
        app->request.count > domains_count(topology, map_rule_cpu_level(&policy->map)))
        return false;
    struct error ignored;
    struct buffer overlap = {0};
    bool fits = choose(topology, app, &ignored) == 0 &&
                !shares_overlap(topology, &app->request, app->shares, &overlap);
    buffer_free(&overlap);
    if (!fits)
        shares_clear(app->shares, app->request.count);
    return fits;
}

static bool choose_among_free(const struct topology *topology, const struct app_ranks *app,
                              hwloc_const_bitmap_t taken)
{
    struct topology free_cpus = {topology->hwloc, bitmap_copy(topology->allowed)};
    if (app->request.policy->bind.prefers_free)
        hwloc_bitmap_andnot(free_cpus.allowed, free_cpus.allowed, taken);
    bool fits = choose_if_fits(&free_cpus, app);
    hwloc_bitmap_free(free_cpus.allowed);
    return fits;
}

/* The default binding does not fit, so ranks get equal parts of the node or stay unbound.
 * OpenMP would pin the threads of every unbound rank to the node's first CPUs, so ranks with pinned
 * threads are bound even if they outnumber the CPUs. */
static int fall_back(const struct topology *topology, struct app_ranks app, struct buffer *warning,
                     struct error *err)
{
    struct policy policy = *app.request.policy;
    if (policy.map.count && domains_count(topology, policy.map.level) == 0 && warning->len == 0)
        buffer_printf(warning, "-map-by: the node has no %s", level_noun(policy.map.level));
    if (!policy.task.needs_own_cpus)
        return 0;
    policy.bind = bind_rule_equal_parts();
    app.request.policy = &policy;
    if (policy.task.pins_threads)
        return choose(topology, &app, err);
    choose_if_fits(topology, &app);
    return 0;
}

static int choose_within(const struct topology *topology, const struct app_ranks *app,
                         hwloc_const_bitmap_t taken, struct buffer *warning, struct error *err)
{
    const struct bind_rule *bind = &app->request.policy->bind;
    if (app->request.slots)
        return choose(topology, app, err);
    if ((bind->is_implied || bind->prefers_free) && choose_among_free(topology, app, taken))
        return 0;
    return bind->is_implied ? fall_back(topology, *app, warning, err) : choose(topology, app, err);
}

/* EARLIER are the CPUs that the job's earlier programs were given. */
static int assign_app(const struct topology *topology, const struct app_ranks *app,
                      hwloc_const_bitmap_t earlier, hwloc_const_bitmap_t taken,
                      struct buffer *warning, struct error *err)
{
    const struct policy *policy = app->request.policy;
    struct topology usable;
    int result = usable_find(&usable, topology, policy, err);
    struct topology left = {usable.hwloc, bitmap_copy(usable.allowed)};
    bool names_cpus = app->request.slots || bind_rule_names_cpus(&policy->bind);
    if (!names_cpus && !hwloc_bitmap_isincluded(left.allowed, earlier))
        hwloc_bitmap_andnot(left.allowed, left.allowed, earlier);
    if (result == 0)
        result = choose_within(&left, app, taken, warning, err);
    if (result == 0 && !names_cpus && policy->rank_level != LEVEL_MACHINE)
        ranking_apply(&left, policy->rank_level, app->shares, app->request.count);

    /* A rank with no CPUs of its own still keeps to those that it may use. */
    for (uint32_t i = 0; i < app->request.count && result == 0; i++) {
        if (!app->shares[i].cpus && !hwloc_bitmap_isequal(usable.allowed, topology->allowed))
            app->shares[i] = (struct share){bitmap_copy(usable.allowed), false};
    }
    hwloc_bitmap_free(left.allowed);
    hwloc_bitmap_free(usable.allowed);
    return result;
}

static struct app_ranks app_from(const struct binding_request *request, struct share *shares,
                                 uint32_t first)
{
    const struct policy *const *policies = request->policies;
    uint32_t end = first + 1;
    while (end < request->count && (!policies || policies[end] == policies[first]))
        end++;
    struct app_ranks app = {*request, shares + first, request->count - end};
    app.request.policy = policies ? policies[first] : request->policy;
    app.request.count = end - first;
    app.request.ranks += first;
    app.request.slots = request->slots ? request->slots + first : NULL;
    return app;
}

int assign_shares(const struct topology *topology, const struct binding_request *request,
                  hwloc_const_bitmap_t taken, struct share *shares, struct buffer *warning,
                  struct error *err)
{
    hwloc_bitmap_t earlier = bitmap_create();
    int result = 0;
    for (uint32_t first = 0; first < request->count && result == 0;) {
        struct app_ranks app = app_from(request, shares, first);
        result = assign_app(topology, &app, earlier, taken, warning, err);
        shares_add_exclusive(earlier, app.shares, app.request.count);
        first += app.request.count;
    }
    hwloc_bitmap_free(earlier);
    return result;
}
