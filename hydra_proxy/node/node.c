#include "hydra_proxy/node/node.h"

#include "control/node_runs.h"

void node_report_failure(struct node *node, struct proc proc, uint32_t status, const char *why)
{
    struct message message = {
        .type = MESSAGE_RANK_FAILED, .proc = proc, .failure = {.code = status, .text = why}};
    channel_send(&node->parent, &message);
}

void node_pass_milestone(struct node *node, enum milestone milestone, uint32_t value)
{
    struct buffer packed = {0};
    node_runs_pack(&packed, &(struct node_runs){&(struct node_run){node->id, 1, value}, 1});
    struct message message = {.type = MESSAGE_MILESTONE,
                              .milestone = {.which = milestone, .nodes = buffer_bytes(&packed)}};
    channel_send(&node->parent, &message);
    buffer_free(&packed);
}

void node_report_disconnection(struct node *node, struct proc proc)
{
    channel_send(&node->parent, &(struct message){.type = MESSAGE_DISCONNECTED, .proc = proc});
}

void node_send_text(struct node *node, enum message_type type, uint32_t about, const char *text)
{
    channel_send(&node->parent,
                 &(struct message){.type = type, .node = {.id = about, .text = text}});
}

void node_send_notice(struct node *node, const char *text)
{
    node_send_text(node, MESSAGE_NOTICE, node->id, text);
}

void node_send_warning(struct node *node, enum warning_kind kind, const char *text)
{
    channel_send(&node->parent,
                 &(struct message){.type = MESSAGE_WARNING,
                                   .node = {.id = node->id, .warning = kind, .text = text}});
}

void node_ask_to_spawn(struct node *node, struct proc proc, uint32_t call,
                       const struct job_spec *spec)
{
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    channel_send(&node->parent, &(struct message){.type = MESSAGE_SPAWN,
                                                  .proc = proc,
                                                  .spawn = {call, buffer_bytes(&packed)}});
    buffer_free(&packed);
}

void node_route_modex(struct node *node, struct children *children, const struct message *message)
{
    if (idset_has(&node->subtree, message->modex.to))
        children_send(children, message->modex.to, message);
    else
        channel_send(&node->parent, message);
}
