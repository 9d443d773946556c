#include "tests/unit/fence_tree.h"

#include "tests/unit/check.h"

/* A COUNT of 0 makes it a release. */
static void post(const struct fence_node *from, uint32_t to, struct bytes id, uint32_t count,
                 struct bytes data)
{
    struct buffer *inbox = &from->tree->nodes[to].inbox;
    pack_u32(inbox, from->id);
    pack_u32(inbox, count);
    pack_bytes(inbox, id);
    pack_bytes(inbox, data);
}

bool fence_tree_deliver(struct fence_tree *tree, uint32_t node)
{
    struct fence_node *to = &tree->nodes[node];
    if (to->inbox.len == 0)
        return false;
    struct unpack in = {.rest = buffer_bytes(&to->inbox)};
    struct fence_arrival arrival = {.child = unpack_u32(&in)};
    uint32_t count = unpack_u32(&in);
    struct bytes id = unpack_bytes(&in);
    struct bytes data = unpack_bytes(&in);
    if (count > 0)
        assert_true(fences_arrive(to->fences, id, arrival, count, data));
    else
        assert_true(fences_release(to->fences, id, data));
    buffer_drop_front(&to->inbox, to->inbox.len - in.rest.len);
    return true;
}

void fence_tree_settle(struct fence_tree *tree)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (uint32_t node = 0; node <= TREE_ROOT; node++)
            busy |= fence_tree_deliver(tree, node);
    }
}

static void collect(void *arg, struct bytes id, uint32_t job, struct buffer *data)
{
    struct fence_node *node = arg;
    kvs_export(node->kvs, fence_id_has_whole_job(id, job) ? bytes_of("") : fence_id_members(id),
               data);
}

static void pass_up(void *arg, struct bytes id, uint32_t count, struct bytes data)
{
    struct fence_node *node = arg;
    node->messages_up++;
    node->bytes_up += data.len;
    post(node, node->tree->parents[node->id], id, count, data);
}

static void release(void *arg, struct bytes id, struct bytes data,
                    const struct fence_arrival *arrivals, size_t count)
{
    struct fence_node *node = arg;
    node->bytes_down += data.len;
    assert_true(kvs_import(node->kvs, data));
    for (size_t i = 0; i < count; i++) {
        if (arrivals[i].child == NODE_NONE) {
            node->tree->releases[arrivals[i].proc.rank]++;
            node->tree->last_call[arrivals[i].proc.rank] = arrivals[i].call;
        } else {
            post(node, arrivals[i].child, id, 0, data);
        }
    }
}

static void broken(void *arg, struct proc absent)
{
    struct fence_node *node = arg;
    buffer_printf(&node->tree->absent, "%u ", absent.rank);
}

static const struct fence_host host = {collect, pass_up, release, broken};

void fence_tree_open(struct fence_tree *tree)
{
    *tree = (struct fence_tree){.parents = {TREE_ROOT, 0, 0, TREE_ROOT, 3}};
    struct job_spec *spec = job_spec_create();
    for (uint32_t id = 0; id < TREE_NODES; id++) {
        rankmap_append(&spec->map, id, 2);
        for (uint32_t above = id; above != TREE_ROOT; above = tree->parents[above])
            idset_add(&tree->nodes[above].reach, id);
    }
    job_table_add(&tree->job_table, spec);
    for (uint32_t id = 0; id <= TREE_ROOT; id++) {
        struct fence_node *node = &tree->nodes[id];
        node->tree = tree;
        node->id = id;
        node->kvs = kvs_create();
        node->fences =
            fences_create(&tree->job_table, id == TREE_ROOT ? NULL : &node->reach, &host, node);
    }
}

void fence_tree_close(struct fence_tree *tree)
{
    for (uint32_t id = 0; id <= TREE_ROOT; id++) {
        fences_destroy(tree->nodes[id].fences);
        kvs_destroy(tree->nodes[id].kvs);
        idset_free(&tree->nodes[id].reach);
        buffer_free(&tree->nodes[id].inbox);
    }
    job_table_free(&tree->job_table);
    buffer_free(&tree->absent);
}

bool fence_tree_enter(struct fence_tree *tree, uint32_t rank, const char *members, const char *tag,
                      uint32_t call)
{
    struct proc procs[TREE_RANKS];
    size_t count = strlen(members);
    for (size_t i = 0; i < count; i++)
        procs[i] = (struct proc){0, members[i] == '*' ? RANK_ALL : (uint32_t)(members[i] - '0')};
    struct buffer id = {0};
    fence_id_pack(&id, procs, count, tag);
    struct fence_arrival arrival = {NODE_NONE, {0, rank}, call};
    bool accepted =
        fences_arrive(tree->nodes[rank / 2].fences, buffer_bytes(&id), arrival, 1, bytes_of(""));
    buffer_free(&id);
    return accepted;
}
