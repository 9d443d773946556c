"""Runs jobs on real NFS, in the emulated machine of tests/nfs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from .launcher import SUITE
from .libraries import peer
from .needs import require


def on_mounts(mounts, *program):
    """mpiexec's arguments for a node with one rank in each of those directories of /mnt."""
    words = ["-launcher", "fork", "-hosts", ",".join(f"n{i}" for i in range(len(mounts)))]
    for mount in mounts:
        words += ["-n", 1, "-wdir", f"/mnt/{mount}", *program, ":"]
    return words[:-1]


def run_in_guest(commands, seconds):
    """Runs the named commands after one boot. Gives the status and the output of each."""
    peer("linux")
    require(shutil.which("qemu-system-x86_64") and Path("/usr/sbin/rpc.nfsd").exists(),
            "needs scripts/install-packages nfs")
    script = "".join(f"echo '<{name}>'; {shlex.join(map(str, command))} 2>&1; echo \"</$?>\"\n"
                     for name, command in commands.items())
    guest = subprocess.run(["timeout", str(seconds), SUITE.parent / "nfs", "sh", "-c", script],
                           capture_output=True, text=True, cwd="/")
    results = {name: (int(status), output) for name, output, status
               in re.findall(r"<([\w-]+)>\n(.*?)</(\d+)>", guest.stdout, re.DOTALL)}
    assert results.keys() == commands.keys(), guest.stdout + guest.stderr
    return results
