/* pmi_reconnect: gives a rank a new PMI connection when a wrapper has closed the one that it was to
 * inherit. The request, which pmi_wire/extensions.h describes, arrives on the port for PMIx. */
#pragma once

#include "hydra_proxy/pmi/pmi_service.h"

/* Whether the first bytes of a connection are such a request. */
bool pmi_reconnect_is_request(struct bytes first);

/* Finds the rank that asks, also in the audit module's refusal. False if REQUEST is malformed, or
 * lacks the job's secret namespace. */
bool pmi_reconnect_read(const struct job_table *job_table, struct bytes request, struct proc *proc);

/* Serves PMI to PROC on a copy of CLIENT_FD, unless another process of that rank uses PMI. */
void pmi_reconnect_accept(struct pmi_service *service, struct proc proc, int client_fd);
