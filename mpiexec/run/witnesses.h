/* witnesses: the ranks that have said that they lost a peer. What then becomes of them is an effect
 * of that loss. pmi_wire/extensions.h has the ranks' side. */
#pragma once

#include "mpiexec/run/run.h"

/* Answers the request if it is the report of a loss. */
bool witnesses_serve(struct run *run, struct proc proc, const struct name_request *request);

/* If EVENT's rank has lost a peer, says in EVENT where that chain of losses began. */
void witnesses_explain(const struct run *run, struct run_event *event);

void witnesses_close(struct run *run);
