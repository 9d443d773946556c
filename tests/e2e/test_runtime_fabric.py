"""The MPI library on libfabric: each provider, what is chosen, and what is said when that fails."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import fabric
from harness.cases import RENDEZVOUS, Cases, spread
from harness.job import Job
from harness.libraries import peer
from harness.needs import require, require_root
from harness.network import NetworkNode

SUMMARY = {"MPIR_CVAR_DEBUG_SUMMARY": "1"}
SHORT_CASE = "sendrecv_shifts_round_the_ring"


def check_success(job: Job) -> None:
    assert job.wait() == 0
    assert job.err == ""


def read_counts(directory: Path) -> list[dict[str, int]]:
    return [{name: int(count) for name, count in map(str.split, path.read_text().splitlines())}
            for path in directory.iterdir()]


@pytest.mark.parametrize("name", fabric.SOFTWARE + fabric.HARDWARE[:5])
def test_each_provider(cases: Cases, name: str) -> None:
    """scripts/check-fabric runs far more on each."""
    cases.check(3, SHORT_CASE, "a_late_receive_gets_each_kind_of_send",
                "large_puts_end_before_their_unlock", layout="tcp", options=fabric.options(name))


def test_rxd_gets_no_write_to_corrupt(cases: Cases) -> None:
    cases.check(3, "a_cancel_that_races_with_receives_loses_and_reorders_nothing", layout="tcp",
                options=fabric.options("2:udp;ofi_rxd"))


def test_with_no_eager_message_and_a_small_largest_one(cases: Cases) -> None:
    cases.check(4, "a_posted_receive_gets_each_kind_of_send", "large_puts_end_before_their_unlock",
                layout="mixed", options=fabric.options("2:verbs", STRICT_FABRIC_MAX_MSG="50000"),
                env=RENDEZVOUS)


@pytest.mark.parametrize("name", sorted({fabric.USUAL, "2:tcp"}))
@pytest.mark.parametrize("case", ["a_long_burst_arrives_whatever_its_sender_does_next",
                                  "a_long_burst_survives_the_exit_of_its_sender"])
def test_a_burst_of_40000(cases: Cases, home: Path, case: str, name: str) -> None:
    check_success(cases.bare(2, case, home / "signal", layout="tcp", options=fabric.options(name)))


@pytest.mark.parametrize("name", ["2:verbs", "2:cxi", "2:efa"])
def test_a_nic_moves_large_messages_and_puts_and_gets(cases: Cases, home: Path, name: str) -> None:
    (home / "counts").mkdir()
    options = fabric.options(name, STRICT_FABRIC_REPORT=home / "counts")
    check_success(cases.bare(2, "a_large_message_and_puts_and_gets", layout="tcp", options=options))
    target, origin = sorted(read_counts(home / "counts"), key=lambda counts: counts["writes"])
    assert (origin["write_bytes"], origin["read_bytes"]) == (6 * 2**20 + 8, 3 * 2**20 + 8)
    for counts in target, origin:
        assert counts["send_bytes"] < 10000
        assert counts["endpoints_open"] == counts["regions_open"] == 0


def test_a_stream_has_its_own_endpoint(cases: Cases, home: Path) -> None:
    (home / "counts").mkdir()
    options = fabric.options("2:verbs", STRICT_FABRIC_REPORT=home / "counts")
    check_success(cases.bare(2, "a_freed_send_on_a_stream_goes_on_in_finalize", home / "signal",
                             layout="tcp", options=options))
    assert [counts["endpoints_opened"] for counts in read_counts(home / "counts")] == [2, 2]


@pytest.mark.parametrize("name", sorted({fabric.USUAL, "2:tcp"}))
@pytest.mark.parametrize("dead", [0, 1])
def test_a_peer_that_dies_in_a_large_message(cases: Cases, dead: int, name: str) -> None:
    job = cases.bare(2, "a_peer_dies_in_a_large_message", dead, layout="tcp",
                     options=["-disable-auto-cleanup", *fabric.options(name)])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.out == "lost\n"


def test_a_session_ends_although_a_peer_polls_no_freed_stream(cases: Cases) -> None:
    check_success(cases.bare(2, "the_end_of_a_session_needs_no_poll_of_what_is_freed",
                             layout="ofi"))


def test_a_freed_stream_or_window_hides_no_deadlock(cases: Cases) -> None:
    job = cases.bare(2, "a_deadlock_after_a_stream_and_a_window", layout="ofi",
                     options=["--deadlock-after", 1])
    assert job.until(lambda: job.messages("deadlock: rank 0 waits in MPI_Recv for rank 1"))


def test_the_real_psm3(cases: Cases, home: Path) -> None:
    """Intel's runs over sockets, on an interface other than loopback that /sys shows."""
    require_root()
    for name in "libfabric.so.1", "libpsm3-fi.so":
        (home / name).symlink_to(peer("impi") / "lib" / name)
    script = """mount -t sysfs sysfs /sys; ip link set lo up
        ip link add near type veth peer name far; ip address add 192.0.2.1/24 dev near
        ip link set near up; ip link set far up; exec "$@" """
    settings = {"MPIR_CVAR_NETMOD": "ofi", "FI_PROVIDER": "psm3", "PSM3_HAL": "sockets",
                "PSM3_NIC_LOOPBACK": "1", "PSM3_DEVICES": "self,nic", "FI_PROVIDER_PATH": str(home),
                "LD_LIBRARY_PATH": str(home), **fabric.LEAKY}
    job = cases.bare(2, "a_large_message_and_puts_and_gets", layout="tcp", env=settings,
                     caller=["unshare", "-nm", "sh", "-ec", script, "sh"])
    assert job.wait() == 0


def test_signal_handlers_survive(cases: Cases) -> None:
    """Debian's libfabric loads a library that installs six."""
    check_success(cases.bare(2, "signal_handlers_survive_init", layout="tcp",
                             options=fabric.options("1:net")))


@pytest.mark.parametrize("case", [[SHORT_CASE], ["--bare", "a_sender_that_ignores_errors"]],
                         ids=["by either rank", "by the receiver"])
def test_a_provider_that_gets_nothing_through_is_named(cases: Cases, case: list[str]) -> None:
    node = NetworkNode()
    try:
        node.drop("meta l4proto udp")
        options = fabric.options("2:udp;ofi_rxd", MPIR_CVAR_TCP_CONNECT_TIMEOUT="1")
        job = cases.launcher.run(2, *node.enter, cases.program(), *case,
                                 options=[*spread("tcp", 2), *options])
        assert job.wait() == 1
        assert "provider udp;ofi_rxd on lo: nothing gets through" in job.err
    finally:
        node.close()


@pytest.mark.parametrize("name, is_direct", [("2:cxi", True), ("2:verbs", False)])
def test_gpu_memory(cases: Cases, build: Path, home: Path, name: str, is_direct: bool) -> None:
    """Only the first of these offers FI_HMEM."""
    options = fabric.options(name, LD_PRELOAD=build / "tests/cuda/lib/marking.so",
                             VOLLEY_TEST_CUDA_COUNTS=home / "counts")
    check_success(cases.bare(2, "a_large_message_and_puts_and_gets", layout="tcp", options=options))
    staged = re.findall(r"bytes_to_(?:host|device)=(\d+)", (home / "counts").read_text())
    assert (sum(map(int, staged)) < 1000) == is_direct


# Choosing


def run_with(cases: Cases, size: int, prelude: str, options: list, layout: str = "tcp") -> Job:
    """Each rank runs PRELUDE first, on a /sys/class and a /sys/bus that are its own and empty."""
    require_root()
    script = f'''mount -t tmpfs none /sys/class && mount -t tmpfs none /sys/bus || exit
        add_nic() {{ mkdir -p /sys/class/infiniband/mlx5_0; }}
        {prelude}
        exec "$@"'''
    return cases.launcher.run(size, "unshare", "-m", "sh", "-c", script, "sh", cases.program(),
                              SHORT_CASE, options=[*spread(layout, size), *options], env=SUMMARY)


def choices(job: Job) -> list[str]:
    assert job.wait() == 0
    return [line.partition(": ")[2] for line in sorted(job.err.splitlines())]


def automatic(name: str, **variables: str | None) -> list:
    return fabric.options(name, MPIR_CVAR_NETMOD=None, **variables)


def test_auto_takes_a_nic_that_every_rank_has(cases: Cases) -> None:
    [choice] = set(choices(run_with(cases, 3, "add_nic", automatic("2:verbs"))))
    assert re.fullmatch(r"transport ofi, libfabric 2\.\d+, provider verbs;ofi_rxm, NIC \S+", choice)


@pytest.mark.parametrize("prelude, reason", [
    ("[ $PMI_RANK = 0 ] || add_nic", "this rank has opened provider cxi, but rank 0 none"),
    ("[ $PMI_RANK = 2 ] || add_nic", "rank 0 has opened provider cxi, but rank 2 has not"),
    ("add_nic; [ $PMI_RANK != 2 ] || STRICT_FABRIC_PROVIDER=efa",
     "rank 0 has opened provider cxi, but rank 2 has not"),
    ("add_nic; [ $PMI_RANK != 1 ] || unset SLINGSHOT_VNIS", "provider cxi on "),
    ("add_nic; export MPIR_CVAR_CH4_NETMOD=tcp", "MPIR_CVAR_NETMOD asks for it"),
], ids=["first-lacks", "last-lacks", "differs", "cannot-open", "told"])
def test_auto_takes_tcp_otherwise(cases: Cases, prelude: str, reason: str) -> None:
    chosen = choices(run_with(cases, 3, prelude, automatic("2:cxi")))
    assert [choice.startswith("transport tcp") for choice in chosen] == [True] * 3
    assert chosen[1].startswith(f"transport tcp ({reason}")


@pytest.mark.parametrize("name", ["2:tcp", "2:psm3"])
def test_auto_takes_no_provider_that_uses_sockets(cases: Cases, name: str) -> None:
    """psm3 does so on an interface that is no RDMA device."""
    chosen = choices(run_with(cases, 2, "add_nic", automatic(name)))
    assert chosen == ["transport tcp (libfabric has no provider for a NIC of this node)"] * 2


@pytest.mark.parametrize("layout, prelude, netmod",
                         [("shm", "add_nic", "ofi"), ("tcp", "", "auto")])
def test_libfabric_is_loaded_only_when_needed(cases: Cases, layout: str, prelude: str,
                                              netmod: str) -> None:
    options = fabric.options("2:verbs", MPIR_CVAR_NETMOD=netmod, LD_DEBUG="files")
    job = run_with(cases, 2, prelude, options, layout)
    assert job.wait() == 0
    assert "file=libmpi_abi" in job.err and "file=libfabric" not in job.err


@pytest.mark.parametrize("name, prelude, words", [
    ("2:tcp", "FI_PROVIDER=absent", "has no provider for .*; FI_PROVIDER is absent"),
    ("2:cxi", "unset SLINGSHOT_VNIS", r"provider cxi on \S+: fi_domain: Function not implemented"),
    ("2:cxi", "[ $PMI_RANK = 0 ] || STRICT_FABRIC_PROVIDER=efa", "cxi, but rank 1 has not"),
    ("2:cxi", "[ $PMI_RANK = 1 ] || MPIR_CVAR_NETMOD=tcp", "cxi, but rank 0 none"),
    ("2:tcp", "echo >libfabric.so.1; LD_LIBRARY_PATH=.", "libfabric.so.1: file too short"),
], ids=["no-provider", "cannot-open", "differs", "one-declines", "no-library"])
def test_an_explicit_ofi_never_falls_back(cases: Cases, name: str, prelude: str,
                                          words: str) -> None:
    job = run_with(cases, 2, prelude, fabric.options(name))
    assert job.wait() == 1
    assert re.search(f"MPIR_CVAR_NETMOD is ofi, but: .*{words}", job.err)


def test_an_unknown_netmod_is_refused(cases: Cases) -> None:
    job = cases.start(1, "p2p", env={"MPIR_CVAR_CH4_NETMOD": "ucx"})
    assert job.wait() == 1
    assert "MPIR_CVAR_CH4_NETMOD=ucx: it must be one of auto,tcp,ofi" in job.err


@pytest.mark.parametrize("near, expected", [((0, 1, 1), "a b a c"), ((1, 0, 0), "b a c a"),
                                            ((0, 0, 0), "a a b b")])
def test_each_rank_takes_the_nearest_nic(cases: Cases, near: tuple, expected: str) -> None:
    """Ranks 0 and 2 are on one node and the first CPU, and ranks 1 and 3 on the other and the
    second. NEAR has the CPU of each NIC. Ranks of a node take turns among equals."""
    cpus = sorted(os.sched_getaffinity(0))
    require(len(cpus) >= 2, "needs two CPUs")
    prelude = f"taskset -pc $(($PMI_RANK % 2 ? {cpus[1]} : {cpus[0]})) $$ >/dev/null"
    for bus, cpu in enumerate(near):
        device = f"/sys/bus/pci/devices/0000:0{bus}:00.0"
        prelude += f"; mkdir -p {device}; echo {cpus[cpu]} >{device}/local_cpulist"
    nics = ",".join(f"{name}@0000:0{bus}:00.0" for bus, name in enumerate("abc"))
    job = run_with(cases, 4, prelude, fabric.options("2:verbs", STRICT_FABRIC_NICS=nics), "mixed")
    assert [choice.split()[-1] for choice in choices(job)] == expected.split()


def test_infiniband_is_not_mixed_with_roce(cases: Cases) -> None:
    both = "roce0@0000:01:00.0,mlx5_0@0000:02:00.0"
    options = automatic("2:verbs", STRICT_FABRIC_NICS=both)
    chosen = choices(run_with(cases, 4, "add_nic", options, "mixed"))
    assert [choice.split()[-1] for choice in chosen] == ["mlx5_0"] * 4
    prelude = "add_nic; [ $PMI_RANK = 1 ] || STRICT_FABRIC_NICS=roce0@0000:01:00.0"
    reason = "rank 0 has opened provider verbs;ofi_rxm(RoCE), but rank 1 has not"
    assert choices(run_with(cases, 2, prelude, options)) == [f"transport tcp ({reason})"] * 2
