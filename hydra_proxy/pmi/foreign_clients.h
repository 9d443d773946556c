/* foreign_clients: under --embedded-mpi, ends the job rather than let a rank run on another MPI
 * library. Whatever keeps the audit module out of a process, that library still has to come here.
 */
#pragma once

#include "hydra_proxy/node/node.h"

bool foreign_clients_are_refused(const struct node *node);

/* PROC has begun to use PMI or PMIx, and not through our library. */
void foreign_clients_refuse(struct node *node, struct proc proc);

/* Whether the first bytes of a connection are the audit module's refusal of its program. */
bool foreign_clients_is_refusal(struct bytes first);
void foreign_clients_report_refusal(struct node *node, struct proc proc, struct bytes refusal);
