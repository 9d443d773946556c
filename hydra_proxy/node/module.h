/* module: loads the parts of the proxy that link with large libraries, so that only a job which
 * needs hwloc or libpmix pays for it. A module calls the proxy's functions directly. */
#pragma once

#include "hydra_proxy/node/node.h"

struct module_request {
    const char *name;    /* of the file, without ".so", and of its table, without "_module" */
    const char *prefix;  /* the job's variables that start so are its library's settings */
    const char *library; /* to use in place of the one that it was linked with, or NULL */
};

/* Returns the module's table of functions, or NULL. It is never unloaded. */
const void *module_load(struct node *node, const struct job_spec *spec,
                        const struct module_request *request, struct error *err);
