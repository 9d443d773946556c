/* pmix_variables: what leads a PMIx client to our port before libpmix has been loaded, and what
 * makes MPI libraries behave when they are offered both PMI and PMIx. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "hydra_proxy/node/node.h"

void pmix_variables_set(struct environment *env, const struct node *node,
                        const struct job_spec *spec, uint16_t port);
