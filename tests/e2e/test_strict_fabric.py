"""The layer that stands in for network hardware accepts right use, and names each broken rule."""

import resource
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.libraries import peer
from harness.needs import require

SITE = {"FI_PSM3_UUID": "1", "FI_OPX_UUID": "1", "SLINGSHOT_VNIS": "1"}

Run = Callable[..., subprocess.CompletedProcess]


@pytest.fixture
def run(prefix: Path) -> Run:
    directory = prefix / "tests/fabric"
    require((directory / "client").exists(), "needs a build with libfabric's headers")
    # It loads much faster than the system's.
    real = peer("libfabric2") / "lib/libfabric.so.1"

    def run_client(provider: str, *arguments: str, **variables: str | None):
        settings = {"LD_LIBRARY_PATH": directory, "STRICT_FABRIC_LIBRARY": real,
                    "STRICT_FABRIC_PROVIDER": provider, **SITE, **variables}
        return subprocess.run(
            [directory / "client", *arguments], capture_output=True, text=True, timeout=30,
            env={name: value for name, value in settings.items() if value is not None},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    return run_client


@pytest.mark.parametrize("provider", ["verbs", "efa", "cxi", "psm3", "opx"])
def test_right_use_passes_and_is_counted(run: Run, tmp_path: Path, provider: str):
    result = run(provider, STRICT_FABRIC_REPORT=str(tmp_path), FI_PROVIDER=provider)
    assert (result.returncode, result.stderr) == (0, "")
    [report] = tmp_path.iterdir()
    counts = {name: int(count) for name, count in map(str.split, report.read_text().splitlines())}
    assert counts == {
        "sends": 101, "send_bytes": 2**20 + 400, "injects": 100, "inject_bytes": 400,
        "reads": 1, "read_bytes": 2**20, "writes": 1, "write_bytes": 2**20,
        "endpoints_opened": 2, "endpoints_open": 0, "regions_opened": 2, "regions_open": 0,
        "transmits_dropped": 0}


@pytest.mark.parametrize("provider, mistake, message", [
    ("psm3", "no_context", "the context is NULL"),
    ("psm3", "reused_context", "the context belongs to another operation"),
    ("efa", "changed_context", "the context changed before the completion"),
    ("verbs", "changed_buffer", "the buffer changed before the completion"),
    ("verbs", "no_desc", "FI_MR_LOCAL: the buffer has no desc"),
    ("verbs", "outside_region", "the buffer is outside the region of its desc"),
    ("verbs", "no_access", "access flags do not allow it"),
    ("verbs", "closed_region", "an operation still uses the region"),
    ("verbs", "unmapped_memory", "FI_MR_ALLOCATED: the memory is not mapped"),
    ("verbs", "own_key", "FI_MR_PROV_KEY: the key did not come from fi_mr_key"),
    ("psm3", "duplicate_key", "the requested key is in use"),
    ("verbs", "wrong_addressing", "FI_MR_VIRT_ADDR: the target is an offset"),
    ("cxi", "wrong_addressing", "the target must be an offset"),
    ("cxi", "unbound_region", "FI_MR_ENDPOINT: the region is not bound"),
    ("psm3", "long_inject", "65 bytes are more than inject_size"),
    ("efa", "two_threads", "two threads are in one domain at once"),
])
def test_a_mistake_aborts_with_its_rule(run: Run, provider: str, mistake: str, message: str):
    result = run(provider, mistake)
    assert result.returncode == -signal.SIGABRT
    assert message in result.stderr


@pytest.mark.parametrize("provider, arguments, variables, message", [
    ("psm3", ["no_mode"], {}, "getinfo: No data available"),
    ("verbs", [], {"FI_PROVIDER": "tcp"}, "getinfo: No data available"),
    ("verbs", [], {"STRICT_FABRIC_MAX_MSG": "65536"}, "more than max_msg_size"),
    ("verbs", ["read_past_region"], {}, "a completion: "),
    ("cxi", [], {"SLINGSHOT_VNIS": None}, "Function not implemented"),
    ("psm3", [], {"FI_PSM3_UUID": None}, "FI_PSM3_UUID must be set"),
])
def test_refusals(run: Run, provider: str, arguments: list[str], variables: dict, message: str):
    result = run(provider, *arguments, **variables)
    assert result.returncode != 0
    assert message in result.stderr


def test_several_nics_are_listed(run: Run):
    result = run("verbs", STRICT_FABRIC_NICS="mlx5_0@0000:3b:00.0,mlx5_1@0000:af:00.1")
    assert result.stdout.splitlines() == [
        "verbs;ofi_rxm mlx5_0 on bus 3b", "verbs;ofi_rxm mlx5_1 on bus af"]
