"""Which rank runs on which host. A line that works under Hydra keeps its placement."""

import socket

import pytest

from harness.scenes import WHERE


def command_line(text):
    """The words of the text, with A and B as programs that print their host and that letter."""
    words = []
    for word in text.split():
        words += [*WHERE, word] if word in ("A", "B") else [word]
    return words


@pytest.mark.parametrize("options, hosts", [
    ("-host a,b", "a b"),
    ("-hosts a,b", "a b"),
    ("-hostlist a,b", "a b"),
    ("-host a:2,b:3", "a a b b b"),
    ("-n 0 -host a,b", "a b"),
    ("-n 1 -host a,b", "a"),
    ("-n 5 -host a,b", "a b a b a"),
    ("-n 7 -host a:2,b:1", "a a b a a b a"),
    ("-n 3 -host a,b,a", "a b a"),
    ("-n 4 -host a,a,b,b", "a a b b"),
    ("-n 6 -ppn 2 -host a,b", "a a b b a a"),
    ("-ppn 2 -host a,b", "a a b b"),
    ("-n 4 -ppn 1 -host a:3,b:3", "a b a b"),
    ("-host n[08-10,3],x", "n08 n09 n10 n3 x"),
    ("-host n[1-2]:2", "n1 n1 n2 n2"),
    ("--fanout 1 -host a,b,c,d,e", "a b c d e"),
    ("--fanout 2 -n 9 -host h[1-7]", "h1 h2 h3 h4 h5 h6 h7 h1 h2"),
])
def test_host_lists(fake_nodes, options, hosts):
    job = fake_nodes.start(*options.split(), *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


@pytest.mark.parametrize("line, ranks", [
    ("-host a:2,b:2 -n 1 A : -n 3 B", "aA aB bB bB"),
    ("-host a:2,b:2 A : B", "aA aA bA bA aB aB bB bB"),
    ("-n 1 -host a A : -n 2 -host b B", "aA bB bB"),
    ("-n 2 -host a,b A : -n 2 -host b,c B", "aA bA bB cB"),
])
def test_segments(fake_nodes, line, ranks):
    job = fake_nodes.start(*command_line(line))
    assert job.wait() == 0
    assert job.by_rank() == ranks.split()


def test_the_default_is_one_rank_here(mpiexec):
    job = mpiexec.start(*WHERE)
    assert job.wait() == 0
    assert job.by_rank() in ([socket.gethostname()], ["localhost"])


@pytest.mark.parametrize("host", ["localhost", socket.gethostname()], ids=["localhost", "name"])
def test_this_host_needs_no_ssh(mpiexec, host):
    job = mpiexec.run(2, *WHERE, options=["-hosts", host])
    assert job.wait() == 0
    assert job.by_rank() == [host] * 2


@pytest.mark.parametrize("options, local", [
    ("-host a:2,b:1", "0/2 1/2 0/1"),
    ("-n 5 -host a,b", "0/3 0/2 1/3 1/2 2/3"),
    ("-n 3 -host a,b,a", "0/2 0/1 1/2"),
    ("-host A,a", "0/2 1/2"),
])
def test_local_ranks(fake_nodes, options, local):
    show = 'echo "$PMI_RANK $MPI_LOCALRANKID/$MPI_LOCALNRANKS"'
    job = fake_nodes.start(*options.split(), "sh", "-c", show)
    assert job.wait() == 0
    assert job.by_rank() == local.split()
