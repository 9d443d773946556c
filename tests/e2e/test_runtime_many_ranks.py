"""The embedded runtime on a node where many senders share each receiver's memory."""

import os
import signal

from harness.cases import NO_PTRACE
from harness.needs import require


def test_order_with_more_senders_than_rings(cases):
    cases.check(19, "the_messages_of_many_senders_keep_their_order")


def test_memory_that_is_passed_on(cases):
    cases.check(5, "memory_that_is_passed_on_holds_one_message_at_a_time")


def test_receivers_outside_mpi_hold_up_no_other(cases, home):
    job = cases.bare(4, "receivers_outside_mpi_hold_up_no_other", home / "signal")
    assert job.wait() == 0
    assert job.err == ""


def test_a_sender_that_dies_while_it_writes(cases, home):
    job = cases.bare(3, "a_sender_that_dies_while_it_writes_holds_up_no_other", home / "signal",
                     options=["-disable-auto-cleanup"], env=NO_PTRACE)
    assert job.wait() == 128 + signal.SIGKILL
    assert job.out == "received 5\n"


def test_shared_memory_does_not_grow_with_the_peers(cases):
    job = cases.bare(24, "all_peers_need_no_more_shared_memory_than_one")
    assert job.wait() == 0
    assert job.err == ""


def run_internal(cases, size, *arguments):
    return cases.launcher.run(size, cases.prefix / "tests/mpi/cases_internal", "--bare", *arguments)


def test_only_a_few_busy_senders_have_rings(cases):
    assert run_internal(cases, 19, "only_a_few_busy_senders_have_rings").wait() == 0


def test_reply_buffers_are_lent_and_return(cases):
    assert run_internal(cases, 4, "reply_buffers_are_lent_for_answers_and_return").wait() == 0


def test_room_in_an_inbox_wakes_a_sender(cases, home):
    job = run_internal(cases, 2, "room_in_an_inbox_wakes_a_sender_that_lacked_it", home / "signal")
    assert job.wait() == 0


def test_ranks_spread_over_their_cpus(cases):
    require(len(os.sched_getaffinity(0)) >= 2, "needs two CPUs")
    job = run_internal(cases, 1, "a_rank_moves_only_to_a_cpu_with_fewer_ranks_that_is_not_busy")
    assert job.wait() == 0
