/* extensions: what our own MPI library and our own mpiexec say to each other through the keys and
 * names of plain PMI-1. */
#pragma once

#include "base/buffer.h"

/* The name of every job of ours begins so. */
#define OWN_JOB_PREFIX "volley_"
#define OWN_NAMESPACE_PREFIX "volley-" /* under PMIx */

/* The key that lists "NAME:FIRST-LAST,..." for each process set of each program, in the order of
 * the ranks. The names are escaped. */
#define PROCESS_SETS_KEY "volley-psets"

/* Under PMIx, which has no PMI-1 keys, this holds the port for the children of a spawn. */
#define PARENT_PORT_VARIABLE "VOLLEY_PARENT_PORT"

/* A spawn with this key is pending until its parent has heard from the new job: a failure in that
 * time ends that job alone. The value is a service name, beginning with PENDING_SPAWN_PREFIX. The
 * parent
 *
 *   looks it up     to learn why the job failed or was refused, escaped; a miss if it has not
 *   publishes it    to confirm the spawn; refused if the job has failed
 *   unpublishes it  to give up waiting, and have the job ended */
#define PENDING_SPAWN_KEY "volley-probation"
#define PENDING_SPAWN_PREFIX "volley:probation:"

/* A rank reports the first peer that it has lost by looking up this service, followed by
 * "RANK:JOB" if it knows which. JOB is the hash of the job's name, in hex. The lookup misses. */
#define LOST_PEER_PREFIX "volley:lost:"

/* A rank that has lost its PMI_FD to a wrapper connects to this port of 127.0.0.1, and sends
 * "cmd=reconnect namespace=$PMIX_NAMESPACE rank=$PMIX_RANK". The namespace is a secret of the
 * job's. After the reply, the connection is in the place of PMI_FD. A refusal closes it. */
#define RECONNECT_PORT_VARIABLE "VOLLEY_PMI_PORT"
#define RECONNECT_REQUEST "reconnect"
#define RECONNECT_REPLY "reconnected"

/* Our library adds this to its init if the launcher is ours, which tells it from all others. */
#define OWN_LIBRARY_FIELD " library=volley"

/* The module for LD_AUDIT, in the directory of libraries. If its program cannot run on our library,
 * it sends to the port above "cmd=refuse namespace=$PMIX_NAMESPACE rank=$PMIX_RANK", a newline and
 * the reason. There is no reply. */
#define AUDIT_MODULE "volley/audit.so"
#define REFUSAL_REQUEST "refuse"

/* Makes one word of any text, with %XX for all but letters, digits and "-_./"; and the reverse.
 * The caller frees the results. */
char *pmi_escape(const char *text);
char *pmi_unescape(struct bytes word);
