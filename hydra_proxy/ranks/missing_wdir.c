#include "hydra_proxy/ranks/missing_wdir.h"

#include "base/text.h"
#include "hydra_proxy/ranks/command.h"

#include <stdlib.h>

static bool has_ranks_on(const struct job_spec *spec, uint32_t appnum, uint32_t node)
{
    uint32_t count;
    uint32_t *ranks = rankmap_ranks_on(&spec->map, node, &count);
    bool has_one = false;
    for (uint32_t i = 0; i < count && !has_one; i++)
        has_one = job_spec_appnum(spec, ranks[i]) == appnum;
    free(ranks);
    return has_one;
}

void missing_wdir_replace(struct job_spec *spec, struct node *node)
{
    const char *home = getenv("HOME");
    for (uint32_t i = 0; i < spec->app_count && home && home[0] == '/'; i++) {
        struct app *app = &spec->apps[i];
        struct error err;
        if (!app->wdir_is_optional || command_check_directory(app->wdir, &err) == 0 ||
            command_check_directory(home, &err) < 0 || !has_ranks_on(spec, i, node->id))
            continue;
        error_set(&err, "ranks start in %s, as on any node that lacks %s", home, app->wdir);
        node_send_warning(node, WARNING_MISSING_WDIR, err.text);
        text_replace(&app->wdir, home);
    }
}
