"""The MPI library between nodes: choosing an address, firewalls, and ranks that dial at once."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness.cases import Cases
from harness.job import Job
from harness.network import NetworkNode
from harness.waiting import allow_for_mistakes

NET = "192.0.2"
OTHER_NET = "198.51.100"
PORT_RANGE = ["--port-range", "20000:20049"]
TO_LISTENERS = "tcp dport 20000-20049"
DIALS = "tcp flags == syn"
# A client sees its connection made, but the listener does not.
HELLOS = f"{TO_LISTENERS} tcp flags != syn"
IMPATIENT = ["-genv", "MPIR_CVAR_TCP_CONNECT_TIMEOUT", "1"]
FIRST_MESSAGES = "first_messages_leave_while_their_receivers_compute"

Start = Callable[..., Job]


@pytest.fixture
def near() -> Iterator[NetworkNode]:
    """Rank 0's node."""
    node = NetworkNode()
    yield node
    node.close()


@pytest.fixture
def far() -> Iterator[NetworkNode]:
    """The node of the other ranks."""
    node = NetworkNode()
    yield node
    node.close()


@pytest.fixture
def start(cases: Cases, home: Path, near: NetworkNode, far: NetworkNode) -> Start:
    def start_case(size: int, name: str, *options: str) -> Job:
        program = [cases.program(), "--bare", name, home / "signal"]
        return cases.launcher.start(
            "-launcher", "fork", "-hosts", f"near:1,far:{size - 1}", *options,
            "-n", 1, *near.enter, *program, ":", "-n", size - 1, *far.enter, *program)
    return start_case


def await_senders(job: Job, count: int) -> None:
    assert job.until(lambda: job.lines() == ["sent"] * count)


def check_success(job: Job) -> None:
    assert job.wait() == 0
    assert job.err == ""


def test_a_silent_network_is_tried_once_for_each_node(start: Start, near: NetworkNode,
                                                      far: NetworkNode) -> None:
    near.add_cable(far, "vpn0", OTHER_NET)
    near.add_cable(far, "net0", NET)
    for node in near, far:
        node.drop("iifname vpn0")
    near.count_dials_to(f"{OTHER_NET}.2")
    check_success(start(7, FIRST_MESSAGES))
    # On a busy machine the kernel may have had the time to repeat the one dial.
    assert 1 <= near.dials() < 6


def test_the_faster_link_is_preferred(start: Start, near: NetworkNode, far: NetworkNode) -> None:
    for number, node in enumerate([near, far], start=1):
        node.sh("ip link add slow0 up arp off type bridge;"
                f"ip address add {OTHER_NET}.{number}/24 dev slow0")
    near.add_cable(far, "net0", NET)
    near.count_dials_to(f"{OTHER_NET}.2")
    check_success(start(2, FIRST_MESSAGES))
    assert near.dials() == 0


def test_an_address_on_the_loopback_interface_is_offered(start: Start, near: NetworkNode,
                                                         far: NetworkNode) -> None:
    near.add_cable(far, "net0")
    for number, node in enumerate([near, far], start=1):
        node.sh(f"ip address add {NET}.{number}/32 dev lo; ip route add {NET}.0/24 dev net0")
    check_success(start(2, FIRST_MESSAGES))


@pytest.mark.parametrize("options", [PORT_RANGE, ["-genv", "MPICH_PORT_RANGE", "20000:20049"]],
                         ids=["option", "variable"])
def test_ranks_listen_within_the_port_range(start: Start, near: NetworkNode, far: NetworkNode,
                                            options: list[str]) -> None:
    near.add_cable(far, "net0", NET)
    for node in near, far:
        node.drop(f"{DIALS} tcp dport != 20000-20049")
    check_success(start(4, FIRST_MESSAGES, *options))


def test_a_port_range_with_too_few_ports_is_named(start: Start) -> None:
    job = start(3, FIRST_MESSAGES, "--port-range", "20000:20000")
    assert job.wait() == 1
    assert "cannot listen on a port from 20000 to 20000" in job.err


def test_a_peer_that_cannot_be_reached_is_named(start: Start, near: NetworkNode,
                                                far: NetworkNode) -> None:
    near.add_cable(far, "net0", NET)
    near.add_cable(far, "net1", OTHER_NET)
    far.drop(DIALS)
    job = start(2, FIRST_MESSAGES, *PORT_RANGE, *IMPATIENT, "--grace", "0.1")
    assert job.wait() == 1
    assert (f"rank 1 of the job cannot be reached: {NET}.2 port 20000: Connection timed out; "
            f"{OTHER_NET}.2 port 20000: Connection timed out") in job.err


def test_a_silent_watch_is_no_death(start: Start, near: NetworkNode, far: NetworkNode,
                                    home: Path) -> None:
    near.add_cable(far, "net0", NET)
    near.drop(DIALS)
    far.count_dials_to(f"{NET}.1")
    job = start(2, "a_rank_waits_long_for_its_first_message", *IMPATIENT)
    assert job.until(far.dials)
    time.sleep(2)
    (home / "signal").touch()
    check_success(job)


def test_more_ranks_than_a_backlog_holds_send_to_one_that_computes(
        start: Start, near: NetworkNode, far: NetworkNode, home: Path) -> None:
    near.add_cable(far, "net0", NET)
    near.sh("echo 2 >/proc/sys/net/core/somaxconn")
    job = start(8, "all_ranks_send_to_one_that_computes")
    await_senders(job, 7)
    (home / "signal").touch()
    check_success(job)


def test_a_first_message_arrives_while_its_sender_computes(start: Start, near: NetworkNode,
                                                           far: NetworkNode) -> None:
    """Its connection has yet to pass over a silent network, and to get an answer on the next."""
    near.add_cable(far, "vpn0", OTHER_NET)
    near.add_cable(far, "net0", NET)
    near.drop("iifname vpn0")
    for node in near, far:
        node.drop(DIALS)
    job = start(2, "a_first_message_arrives_while_its_sender_computes")
    await_senders(job, 1)
    far.drop_nothing()
    check_success(job)


@pytest.mark.parametrize("first_to_accept", [0, 1])
def test_two_ranks_that_dial_at_once_keep_one_connection(
        start: Start, near: NetworkNode, far: NetworkNode, first_to_accept: int) -> None:
    near.add_cable(far, "net0", NET)
    nodes = [near, far]
    for node in nodes:
        node.drop(HELLOS)
    job = start(2, "two_ranks_stream_to_each_other", *PORT_RANGE)
    await_senders(job, 2)
    nodes[first_to_accept].drop_nothing()
    assert job.until(lambda: "pid=" in nodes[first_to_accept].sh("ss -Htnp sport = :20000"))
    allow_for_mistakes()
    nodes[1 - first_to_accept].drop_nothing()
    check_success(job)


def test_a_rank_needs_one_descriptor_for_each_peer(cases: Cases, near: NetworkNode) -> None:
    near.drop(HELLOS)
    job = cases.launcher.run(
        40, *near.enter, "prlimit", "--nofile=64:64", cases.program(), "--bare",
        "all_ranks_connect_at_once",
        options=["-launcher", "fork", "-hosts", "n[1-40]", *PORT_RANGE])
    await_senders(job, 40)
    near.drop_nothing()
    check_success(job)


def test_too_few_descriptors_are_named(cases: Cases) -> None:
    job = cases.launcher.run(
        12, "prlimit", "--nofile=16:16", cases.program(), "--bare", "all_ranks_connect_at_once",
        options=["-launcher", "fork", "-hosts", "n[1-12]", *IMPATIENT])
    assert job.wait() == 1
    assert "raise ulimit -n" in job.err


@pytest.mark.parametrize("rank, words", [(0, "send a message to rank 1"),
                                         (1, "receive a message from rank 0")])
def test_a_buffer_that_the_kernel_refuses_is_an_error(cases: Cases, rank: int, words: str) -> None:
    job = cases.bare(2, "a_count_is_larger_than_its_buffer", rank, layout="tcp")
    assert job.wait() == 1
    assert f"cannot {words}: Bad address" in job.err


@pytest.mark.parametrize("name", ["bursts_share_writes_and_lone_messages_do_not_wait",
                                  "bursts_arrive_while_their_sender_computes",
                                  "bursts_arrive_although_no_thread_can_start"])
def test_bursts(cases: Cases, home: Path, name: str) -> None:
    check_success(cases.bare(2, name, home / "signal", layout="tcp"))


def test_the_child_of_a_fork_does_not_repeat_a_burst(cases: Cases, home: Path) -> None:
    """The child lacks the library's thread, and so whatever only that pointed to."""
    check_success(cases.bare(2, "the_child_of_a_fork_does_not_repeat_a_burst", home / "signal",
                             layout="tcp", env={"LSAN_OPTIONS": "detect_leaks=0"}))


def test_a_burst_arrives_although_its_sender_exits(cases: Cases) -> None:
    job = cases.bare(2, "a_burst_arrives_although_its_sender_exits", layout="tcp",
                     options=["-disable-auto-cleanup"])
    assert job.wait() == 3
    assert job.out == "received\n"


def test_a_burst_leaves_before_its_sender_aborts(cases: Cases) -> None:
    job = cases.bare(2, "a_burst_leaves_before_its_sender_aborts", layout="tcp")
    assert job.wait() == 3
    assert job.out == "written\n"


def test_a_flood_of_longer_messages_is_held_back(cases: Cases) -> None:
    check_success(cases.bare(2, "a_flood_of_longer_messages_is_held_back", layout="tcp"))


def make_narrow_and_lossy(node: NetworkNode) -> None:
    node.sh("ip link set net0 mtu 1280 gso_max_segs 1")
    node.drop("meta length gt 1000 numgen inc mod 100 == 50")


def test_messages_survive_a_narrow_link_that_loses_packets(start: Start, near: NetworkNode,
                                                           far: NetworkNode) -> None:
    near.add_cable(far, "net0", NET)
    for node in near, far:
        make_narrow_and_lossy(node)
    check_success(start(2, "two_ranks_stream_to_each_other"))


@pytest.mark.parametrize("system, wanted, is_lossy, used", [
    ("reno", "", False, "reno"), ("bbr", "", False, "reno"), ("bbr", "", True, "bbr"),
    ("bbr", "bbr", False, "bbr"), ("bbr", "reno", True, "reno")])
def test_the_congestion_control(start: Start, near: NetworkNode, far: NetworkNode, system: str,
                                wanted: str, is_lossy: bool, used: str) -> None:
    if system not in Path("/proc/sys/net/ipv4/tcp_allowed_congestion_control").read_text().split():
        pytest.skip(f"this kernel does not offer {system}")
    near.add_cable(far, "net0", NET)
    for node in near, far:
        node.sh(f"echo {system} > /proc/sys/net/ipv4/tcp_congestion_control")
        if is_lossy:
            make_narrow_and_lossy(node)
    job = start(2, "a_connection_names_its_congestion_control",
                "-genv", "MPIR_CVAR_TCP_CONGESTION_CONTROL", wanted)
    check_success(job)
    assert job.lines() == [used] * 2


def test_an_unknown_congestion_control_is_named(cases: Cases) -> None:
    job = cases.bare(2, "a_connection_names_its_congestion_control", layout="tcp",
                     env={"MPIR_CVAR_TCP_CONGESTION_CONTROL": "unknown"})
    assert job.wait() == 1
    assert "cannot use the congestion control 'unknown'" in job.err
