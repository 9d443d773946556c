#include "control/node_runs.h"
#include "hydra_proxy/node/node.h"
#include "overlay/merger.h"
#include "tests/unit/check.h"

#include <sys/socket.h>

/* A proxy's real merger, and its parent's end of the channel. Timers run only in run_timers. */
struct branch {
    struct node node;
    struct merger *merger;
    struct channel parent;
};

static void ignore(void *arg UNUSED)
{
}

/* The branch is all of the job's NODES. */
static void open_branch(struct branch *branch, uint32_t nodes, uint32_t ranks_each)
{
    struct error err;
    *branch = (struct branch){.node.loop = loop_create(&err)};
    struct node *node = &branch->node;
    struct job_spec *spec = job_spec_create();
    for (uint32_t id = 0; id < nodes; id++) {
        idset_add(&node->subtree, id);
        rankmap_append(&spec->map, id, ranks_each);
    }
    job_table_add(&node->job_table, spec);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    channel_open(&node->parent, node->loop, ends[0], ends[0], ignore, NULL);
    channel_open(&branch->parent, node->loop, ends[1], ends[1], ignore, NULL);
    branch->merger = merger_create(
        &(struct merger_context){node->loop, &node->parent, &node->job_table, &node->subtree});
}

static void close_branch(struct branch *branch)
{
    channel_close(&branch->parent);
    channel_close(&branch->node.parent);
    merger_destroy(branch->merger);
    loop_destroy(branch->node.loop);
    job_table_free(&branch->node.job_table);
    idset_free(&branch->node.subtree);
}

static void describe(const struct message *message, struct buffer *out)
{
    buffer_printf(out, "%s", message_name(message->type));
    if (message->type == MESSAGE_RANK_ENDED) {
        struct idset ranks = message_ended_ranks(message);
        buffer_printf(out, " with %u: ", message->ended.code);
        idset_write(&ranks, 100, out);
        idset_free(&ranks);
    } else if (message->type == MESSAGE_MILESTONE) {
        struct node_runs runs = {0};
        node_runs_unpack(message->milestone.nodes, &runs);
        for (size_t i = 0; i < runs.count; i++)
            buffer_printf(out, " %u+%u=%u", runs.items[i].first, runs.items[i].count,
                          runs.items[i].value);
        node_runs_free(&runs);
    } else if (message->type == MESSAGE_SPAWN_STARTED) {
        buffer_printf(out, " %u", message->started_count);
    }
    buffer_append_char(out, '|');
}

static void assert_heard(struct branch *branch, const char *expected)
{
    connection_write_now(branch->node.parent.connection);
    connection_read_now(branch->parent.connection);
    struct buffer heard = {0};
    struct message message;
    struct error err;
    while (channel_receive(&branch->parent, &message, &err) == DECODE_OK) {
        assert_int_equal(message_check(&message, &branch->node.job_table, &err), 0);
        describe(&message, &heard);
    }
    assert_string_equal(buffer_text(&heard), expected);
    buffer_free(&heard);
}

static void run_timers(const struct branch *branch)
{
    event_base_loopexit(branch->node.loop, &(struct timeval){.tv_usec = 150000});
    event_base_dispatch(branch->node.loop);
}

static void slot_query(struct branch *branch, uint32_t node, uint32_t slots)
{
    branch->node.id = node;
    node_pass_milestone(&branch->node, MILESTONE_SLOTS_COUNTED, slots);
}

static void say(struct branch *branch, enum message_type type, uint32_t rank)
{
    channel_send(&branch->node.parent, &(struct message){.type = type, .proc = {0, rank}});
}

static void end_rank(struct branch *branch, uint32_t rank, uint32_t code)
{
    channel_send(&branch->node.parent,
                 &(struct message){MESSAGE_RANK_ENDED, {0, rank}, .ended = {.code = code}});
}

TEST(a_large_branch_passes_a_milestone_in_one_message)
{
    struct branch branch;
    open_branch(&branch, 3125, 1);
    for (uint32_t node = 3124; node > 0; node--)
        slot_query(&branch, node, node < 1000 ? 64 : 128);
    assert_heard(&branch, "");
    slot_query(&branch, 0, 64);
    assert_heard(&branch, "milestone 0+1000=64 1000+2125=128|");
    close_branch(&branch);
}

TEST(a_milestone_does_not_wait_for_nodes_that_were_handed_back)
{
    struct branch branch;
    open_branch(&branch, 3, 1);
    slot_query(&branch, 0, 8);
    slot_query(&branch, 2, 8);
    idset_remove(&branch.node.subtree, 1);
    merger_subtree_shrank(branch.merger);
    assert_heard(&branch, "milestone 0+1=8 2+1=8|");
    close_branch(&branch);
}

TEST(progress_is_sent_once_it_is_wanted)
{
    struct branch branch;
    open_branch(&branch, 4, 1);
    slot_query(&branch, 0, 8);
    merger_send_progress(branch.merger);
    assert_heard(&branch, "milestone 0+1=8|");
    slot_query(&branch, 2, 8);
    slot_query(&branch, 1, 8);
    run_timers(&branch);
    assert_heard(&branch, "milestone 1+2=8|");
    close_branch(&branch);
}

TEST(the_ranks_of_a_large_branch_end_in_two_messages)
{
    struct branch branch;
    open_branch(&branch, 3125, 32);
    for (uint32_t rank = 0; rank < 100000; rank++)
        end_rank(&branch, rank, 0);
    assert_heard(&branch, "rank ended with 0: 0|rank ended with 0: 1-99999|");
    close_branch(&branch);
}

TEST(an_exit_waits_only_for_the_timer)
{
    struct branch branch;
    open_branch(&branch, 2, 4);
    end_rank(&branch, 5, 0);
    end_rank(&branch, 3, 0);
    end_rank(&branch, 1, 0);
    run_timers(&branch);
    assert_heard(&branch, "rank ended with 0: 5|rank ended with 0: 1,3|");
    close_branch(&branch);
}

TEST(only_output_overtakes_an_exit)
{
    struct branch branch;
    open_branch(&branch, 2, 4);
    end_rank(&branch, 0, 0);
    end_rank(&branch, 1, 0);
    say(&branch, MESSAGE_OUTPUT, 7);
    assert_heard(&branch, "rank ended with 0: 0|output|");
    end_rank(&branch, 2, 9);
    assert_heard(&branch, "rank ended with 0: 1|rank ended with 9: 2|");
    end_rank(&branch, 3, 0);
    say(&branch, MESSAGE_FENCE_BROKEN, 3);
    assert_heard(&branch, "rank ended with 0: 3|fence broken|");
    close_branch(&branch);
}

TEST(a_failure_that_all_nodes_have_is_told_once)
{
    struct branch branch;
    open_branch(&branch, 4, 1);
    for (uint32_t rank = 0; rank < 4; rank++) {
        node_report_failure(&branch.node, (struct proc){0, rank}, 127, "no such program");
        say(&branch, MESSAGE_FENCE_BROKEN, 2);
    }
    assert_heard(&branch, "rank failed|fence broken|");
    say(&branch, MESSAGE_FENCE_BROKEN, 3);
    assert_heard(&branch, "fence broken|");
    close_branch(&branch);
}

TEST(a_branch_says_once_that_it_has_started_a_spawn)
{
    struct branch branch;
    open_branch(&branch, 3, 2);
    struct message started = {.type = MESSAGE_SPAWN_STARTED, .started_count = 2};
    channel_send(&branch.node.parent, &started);
    channel_send(&branch.node.parent, &started);
    assert_heard(&branch, "");
    channel_send(&branch.node.parent, &started);
    assert_heard(&branch, "spawn started 6|");
    close_branch(&branch);
}

TEST(process_ids_are_kept_until_they_are_wanted)
{
    struct branch branch;
    open_branch(&branch, 1, 2);
    say(&branch, MESSAGE_PIDS, 0);
    assert_heard(&branch, "");
    merger_send_pids(branch.merger);
    assert_heard(&branch, "pids|");
    say(&branch, MESSAGE_PIDS, 0);
    assert_heard(&branch, "pids|");
    close_branch(&branch);
}

TEST(an_exit_of_ranks_that_do_not_exist_is_refused)
{
    struct branch branch;
    open_branch(&branch, 2, 4);
    struct buffer ranks = {0};
    idset_pack(&ranks, &(struct idset){&(struct id_range){6, 8}, 1});
    struct message message = {MESSAGE_RANK_ENDED, {0, 6}, .ended = {.ranks = buffer_bytes(&ranks)}};
    struct error err;
    assert_int_equal(message_check(&message, &branch.node.job_table, &err), -1);
    buffer_free(&ranks);
    close_branch(&branch);
}
