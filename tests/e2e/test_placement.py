"""Which rank runs on which host. A line that works under Hydra keeps its placement."""

import socket

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.layouts import column, dry_run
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
    ("-n 4 --map-by node -host a:2,b:2", "a b a b"),
    ("-n 4 -rr -host a:2,b:2", "a b a b"),
    ("-n 4 -hosts a,b -rankmap 1,0,0,1", "b a a b"),
    ("-n 5 -hosts a,b -rankmap 1,0", "b a b a b"),
    ("-hosts a,b,c -rankmap (vector,(1,2,2),(0,1,1))", "b b c c a"),
    ("-ppn 2 -hosts a,b -rankmap 1,0,0", "b a a b"),
    ("-n 3 -ppn 2 -hosts a,b -rankmap 1,0,0", "b a a"),
    ("-n 2 --default-hosts a -f HYDRA_USE_LOCALHOST", "localhost localhost"),
    ("-N 2 -H a,b", "a a b b"),
    ("-npernode 2 -machine a,b", "a a b b"),
    ("-perhost 2 -machines a,b", "a a b b"),
    ("-grr 2 -machinelist a,b", "a a b b"),
    ("-pernode -hosts-group n[1-2]:4", "n1 n2"),
    ("-c 3 --oversubscribe -host a,b", "a a b"),
    ("-n 3 --nooversubscribe -host a:2,b", "a a b"),
    ("-order-nodes ascending -host a:2,b,c:3,d", "b d a a c c c"),
    ("-order-nodes descending -host a:2,b,c:3,d", "c c c a a b d"),
    ("--map-by ppr:2:node --rank-by node -host a,b", "a b a b"),
    ("-n 4 --rank-by node -host a:3,b:3", "a b a a"),
    ("-n 5 --map-by node --rank-by slot -host a:4,b:4", "a a a b b"),
    ("-n 5 -soft 1,2:16:2 -host a", "a a a a"),
    ("-n 5 -soft 9:1:-3 -host a", "a a a"),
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
    ("-n 1 A : -n 2 -host a,b B", "aA bB aB"),
    ("--rank-by node -host a:3,b:3 -n 2 A : -n 3 B", "aA aA aB bB bB"),
    ("-order-nodes ascending -host a:2,b A : -host c:2,d B", "bA aA aA dB cB cB"),
    ("-ppn 2 -host a A : -ppn 2 -host b B", "aA aA bB bB"),
])
def test_segments(fake_nodes, line, ranks):
    job = fake_nodes.start(*command_line(line))
    assert job.wait() == 0
    assert job.by_rank() == ranks.split()


def test_the_default_is_one_rank_here(mpiexec):
    job = mpiexec.start(*WHERE)
    assert job.wait() == 0
    assert job.by_rank() == [socket.gethostname()]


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


@pytest.mark.parametrize("line, ranks, reached", [
    ("-localhost a -hosts a,b A", "aA bA", ["b"]),
    ("-nolocal -hosts localhost,b A", "bA", ["b"]),
    ("-skip-launch-node -localhost a -n 2 -hosts a,b A", "bA bA", ["b"]),
    ("-nolocal -hosts localhost,b A : -hosts c,localhost B", "bA cB", ["b", "c"]),
])
def test_this_machine_among_the_hosts(mpiexec, home, line, ranks, reached):
    job = mpiexec.start(*fake_ssh(home), *command_line(line))
    assert job.wait() == 0
    assert job.by_rank() == ranks.split()
    assert destinations(home) == reached


@pytest.mark.parametrize("options, hosts, bound", [
    ("-ppn cores", "a" * 8 + "b" * 8, False),
    ("-ppn threads", "a" * 16 + "b" * 16, False),
    ("-ppn cores -map-by node", "ab" * 8, False),
    ("-ppn cores -bind-to core -map-by socket", "a" * 8 + "b" * 8, True),
])
def test_a_slot_for_every_core(fake_nodes, options, hosts, bound):
    job = dry_run(fake_nodes, "-hosts", "a,b", *options.split())
    assert column(job, "host") == " ".join(hosts)
    assert ("unbound" not in column(job, "cpus")) == bound


@pytest.mark.parametrize("option", ["--display-map", "-print-rank-map", "-v", "-verbose"])
def test_the_map_is_printed(fake_nodes, option):
    job = fake_nodes.start(option, "-hosts", "a:2,b", *WHERE)
    assert job.wait() == 0
    assert job.err.endswith("a: ranks 0-1\nb: rank 2\n")
    assert job.by_rank() == ["a", "a", "b"]
