/* environment: the variables that a rank starts with. */
#pragma once

#include "base/table.h"
#include "job/spec.h"

/* Starts zeroed. `entries.items` is an envp. */
struct environment {
    struct strings entries;
    struct table positions; /* of each name */
};

/* Fills ENV for APP. NODE_ENV is the proxy's own. OTHER_USER says that the proxy does not run as
 * the user who started the job. Later layers win: the node, mpiexec, and what was set by name. But
 * the node beats mpiexec in a variable that describes it. */
void environment_compose(struct environment *env, const struct job_spec *spec,
                         const struct app *app, char *const *node_env, bool other_user);

void environment_set(struct environment *env, const char *name, const char *value);
void environment_set_default(struct environment *env, const char *name, const char *value);
void environment_put(struct environment *env, const char *entry); /* NAME=VALUE */
void environment_set_number(struct environment *env, const char *name, uint32_t value);
const char *environment_get(const struct environment *env, const char *name);
void environment_free(struct environment *env);
