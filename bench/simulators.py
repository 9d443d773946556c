"""Runs bench/kernels.c on one platform under --simulate and under SimGrid's SMPI."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

# How far each may be from SMPI.
KERNELS = {"halo": 0.02, "butterfly": 0.02, "alltoall": 0.02, "incast": 0.02, "farm": 0.05}
SOURCE = Path(__file__).resolve().parent / "kernels.c"
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="1.25GBps" lat="1us"
           {attributes}/>
</platform>
"""


def shape(topology: str, parameters: str) -> str:
    return f'topology="{topology}" topo_parameters="{parameters}"'


@dataclass
class Cluster:
    hosts: int
    attributes: str = ""
    ranks_per_host: int = 1


@dataclass
class Simulators:
    """Keeps its files in DIRECTORY."""
    prefix: Path
    directory: Path

    def build(self) -> None:
        for compiler, name in (self.prefix / "bin/mpicc", "ours"), (Path("smpicc"), "smpi"):
            subprocess.run([compiler, "-O2", SOURCE, "-o", self.directory / name], check=True)

    def commands(self, cluster: Cluster, arguments: list[str]) -> dict[str, list[str]]:
        platform = self.directory / "platform.xml"
        platform.write_text(PLATFORM.format(last=cluster.hosts - 1, attributes=cluster.attributes))
        hosts = self.directory / "hosts"
        each = cluster.ranks_per_host
        hosts.write_text("".join(f"n{host}\n" * each for host in range(cluster.hosts)))
        size = str(cluster.hosts * each)
        return {"ours": [f"{self.prefix}/bin/mpiexec", "--simulate", str(platform),
                         "--simulate-cpu", "0", "-n", size, "-ppn", str(each),
                         str(self.directory / "ours"), *arguments],
                "smpi": ["smpirun", "-np", size, "-platform", str(platform),
                         "-hostfile", str(hosts), "--cfg=smpi/simulate-computation:no",
                         str(self.directory / "smpi"), *arguments]}

    def times(self, cluster: Cluster, arguments: list[str]) -> dict[str, float]:
        """The simulated seconds of the slowest rank."""
        outputs = {who: subprocess.run(command, capture_output=True, check=True, timeout=300,
                                       cwd=self.directory).stdout
                   for who, command in self.commands(cluster, arguments).items()}
        return {who: max(map(float, output.split())) for who, output in outputs.items()}
