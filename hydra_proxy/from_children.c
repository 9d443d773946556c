#include "hydra_proxy/from_children.h"

#include "hydra_proxy/ranks/rank_profile.h"
#include "hydra_proxy/shutdown.h"

static void return_to_parent(struct proxy *proxy, const struct node_tree *nodes)
{
    struct buffer packed = {0};
    tree_pack(&packed, nodes);
    struct message message = {.type = MESSAGE_UNREACHABLE, .unreachable = buffer_bytes(&packed)};
    channel_send(&proxy->node.parent, &message);
    buffer_free(&packed);
    for (size_t i = 0; i < nodes->count; i++)
        idset_remove(&proxy->node.subtree, nodes->nodes[i].id);
    merger_subtree_shrank(proxy->merger);
    wireup_subtree_shrank(proxy->parts.wireup);
}

static int on_nodes_returned(struct proxy *proxy, uint32_t child, struct bytes packed,
                             struct error *err)
{
    struct node_tree nodes;
    int result = children_take_back(proxy->children, child, packed, &nodes, err);
    if (result == 0)
        return_to_parent(proxy, &nodes);
    tree_free(&nodes);
    return result;
}

static int on_child_message(void *arg, uint32_t child, const struct message *message,
                            struct error *err)
{
    struct proxy *proxy = arg;
    if (message_check(message, &proxy->node.job_table, err) < 0)
        return -1;
    switch (message->type) {
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        proxy_route_modex(proxy, message);
        return 0;
    case MESSAGE_OUTPUT:
        if (!proxy->parent_lost)
            output_pass_on(proxy->parts.output, message);
        return 0;
    case MESSAGE_FENCE_ARRIVE:
        if (!wireup_child_arrived(proxy->parts.wireup, child, message))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_RANK_ENDED:
        wireup_rank_ended(proxy->parts.wireup, message);
        return 0;
    case MESSAGE_CENSUS:
    case MESSAGE_ALL_BLOCKED:
    case MESSAGE_LONG_FENCE:
        return inspector_receive(proxy->inspector, child, message, err);
    case MESSAGE_BCAST_WANTED:
        bcast_copies_serve(proxy->parts.bcast, child, message);
        return 0;
    case MESSAGE_PROFILE:
        return rank_profile_merge(&proxy->node, message->profile, err);
    case MESSAGE_UNREACHABLE:
        return on_nodes_returned(proxy, child, message->unreachable, err);
    default:
        channel_send(&proxy->node.parent, message);
        return 0;
    }
}

static bool has_room(void *arg, enum stdio_stream stream)
{
    const struct proxy *proxy = arg;
    return proxy->parent_lost || output_has_room(proxy->parts.output, stream);
}

static void on_unreachable(void *arg, const struct node_tree *branch, const char *why UNUSED)
{
    return_to_parent(arg, branch);
}

static void on_lost(void *arg, uint32_t node, const char *why)
{
    struct proxy *proxy = arg;
    node_send_text(&proxy->node, MESSAGE_NODE_LOST, node, why);
}

static void on_notice(void *arg, uint32_t node, const char *text)
{
    struct proxy *proxy = arg;
    node_send_text(&proxy->node, MESSAGE_NOTICE, node, text);
}

const struct children_host from_children = {
    .message = on_child_message,
    .has_room = has_room,
    .unreachable = on_unreachable,
    .lost = on_lost,
    .notice = on_notice,
    .all_closed = shutdown_advance_soon,
};
