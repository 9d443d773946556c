/* node: the state that all parts of a proxy share, and the short messages that they send to
 * mpiexec. */
#pragma once

#include "control/channel.h"
#include "job/job_table.h"
#include "overlay/children.h"
#include "process/scratch.h"
#include "process/start.h"

struct node {
    struct event_base *loop;
    struct starter starter;
    struct channel parent;
    uint32_t id;
    char *name;
    bool other_user;     /* we were logged in as user@host */
    bool is_only_a_name; /* as with -launcher fork: the job's other nodes are this machine too */
    bool crowded;        /* with the newest job, its ranks outnumber the CPUs that we may use */
    char *crash_socket;  /* its name, or NULL if crashes get no stacks */
    struct scratch scratch;
    struct job_table job_table;
    struct idset subtree;    /* this node and those below it */
    struct profile *profile; /* of their ranks that have ended; NULL until there is one */
};

/* Ends the job with STATUS, for a reason that lies with PROC. */
void node_report_failure(struct node *node, struct proc proc, uint32_t status, const char *why);

/* Once for each milestone. VALUE is 0 unless the milestone has one. */
void node_pass_milestone(struct node *node, enum milestone milestone, uint32_t value);

/* The earliest sign of a death: it comes before the rank is reaped, or its wrapper exits. */
void node_report_disconnection(struct node *node, struct proc proc);

/* Sends mpiexec a message that consists of a text ABOUT this node or one below it. */
void node_send_text(struct node *node, enum message_type type, uint32_t about, const char *text);

void node_send_warning(struct node *node, enum warning_kind kind, const char *text);

/* Has mpiexec tell the user something about this node. */
void node_send_notice(struct node *node, const char *text);

/* mpiexec answers CALL with the name of the new job. */
void node_ask_to_spawn(struct node *node, struct proc proc, uint32_t call,
                       const struct job_spec *spec);

/* Sends a modex message, which goes from one proxy to another, one step on its way. */
void node_route_modex(struct node *node, struct children *children, const struct message *message);
