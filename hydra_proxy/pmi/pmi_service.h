/* pmi_service: how each rank on this node reaches PMI (an inherited socket, a port, or a
 * singleton's own port), and what it means when that connection closes. */
#pragma once

#include "hydra_proxy/node/node_topology.h"
#include "hydra_proxy/pmi/wireup.h"
#include "pmi_wire/wait_record.h"

struct pmi_service;

struct pmi_service *pmi_service_create(struct node *node, struct wireup *wireup,
                                       struct node_topology *node_topology);
void pmi_service_destroy(struct pmi_service *service);

/* PROC is running. Takes over FD, its socket, which is -1 if it will connect to a port. */
void pmi_service_add(struct pmi_service *service, struct proc proc, int fd);

/* A wrapper may have closed the socket that PROC's program was to inherit. The program then
 * connects anew, unless another process of the rank uses MPI. The second takes over FD. */
bool pmi_service_can_reconnect(struct pmi_service *service, struct proc proc);
void pmi_service_reconnect(struct pmi_service *service, struct proc proc, int fd);

/* Returns the port for the ranks of JOB, or -1. */
int pmi_service_listen(struct pmi_service *service, uint32_t job, struct error *err);

/* Connects to PROC, a program that started without us. Its end is reported when it hangs up. */
int pmi_service_attach(struct pmi_service *service, struct proc proc, uint16_t port,
                       struct error *err);

/* PROC has exited. Serves its last requests, and returns what it was last doing. */
enum rank_use pmi_service_remove(struct pmi_service *service, struct proc proc);

void pmi_service_answer(struct pmi_service *service, struct proc proc, uint32_t call, bool ok,
                        const char *value);

enum rank_use pmi_service_use(const struct pmi_service *service, struct proc proc);

/* NULL unless PROC has lately said that it is blocked. */
const struct wait_record *pmi_service_wait(const struct pmi_service *service, struct proc proc);

/* WAITED is called whenever a rank says that only another can end its wait. */
void pmi_service_watch_waits(struct pmi_service *service, loop_callback *waited, void *arg);

/* Closes the job's port, if it has one. */
void pmi_service_remove_job(struct pmi_service *service, uint32_t job);
