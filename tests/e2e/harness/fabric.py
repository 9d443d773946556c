"""The versions and providers of libfabric on which the runtime is tested."""

import os
import subprocess
from pathlib import Path

from .libraries import peer
from .needs import require

SOFTWARE = ["1:net", "1:tcp;ofi_rxm", "1:udp;ofi_rxd", "2:tcp", "2:tcp;ofi_rxm", "2:udp;ofi_rxd"]
# These are rows of the strict layer in tests/fabric.
HARDWARE = ["2:verbs", "2:efa", "2:cxi", "2:psm3", "2:opx", "1:verbs", "1:efa", "1:cxi", "1:psm3"]

LEAKY = {"LSAN_OPTIONS": "detect_leaks=0"}  # for libfabric 1.17 and psm3, which leak

# For the tests that run on each transport. scripts/check-fabric sets it to each of the above.
USUAL = os.environ.get("VOLLEY_TEST_FABRIC", "2:efa")


def library_directory(version):
    if version == "2":
        return peer("libfabric2") / "lib"
    found = subprocess.run(["pkg-config", "--variable=libdir", "libfabric"], capture_output=True,
                           text=True)
    require(found.returncode == 0, "needs libfabric")
    return Path(found.stdout.strip())


def settings(name):
    """The variables that offer the ranks one of the above. None asks them to use it."""
    version, provider = name.split(":")
    strict = Path(os.environ["VOLLEY_TEST_SCRATCH"], "volley/tests/fabric")
    require((strict / "libfabric.so.1").exists(), "needs a build with libfabric's headers")
    if name in SOFTWARE:
        leaks = LEAKY if version == "1" else {}
        return {"LD_LIBRARY_PATH": library_directory(version), "FI_PROVIDER": provider, **leaks}
    # Without a device in /sys, psm3 counts as using sockets, and so has to be on the interface.
    nic = {"STRICT_FABRIC_NICS": "lo"} if provider == "psm3" else {}
    return {"LD_LIBRARY_PATH": strict, "STRICT_FABRIC_PROVIDER": provider, "SLINGSHOT_VNIS": "1",
            "STRICT_FABRIC_LIBRARY": library_directory(version) / "libfabric.so.1", **nic}


def options(name, interface="lo", **variables):
    """mpiexec's options for a job that uses it."""
    chosen = {"MPIR_CVAR_NETMOD": "ofi", **settings(name), **variables}
    pairs = [["-genv", key, value] for key, value in chosen.items() if value is not None]
    return ["-iface", interface, *sum(pairs, [])]
