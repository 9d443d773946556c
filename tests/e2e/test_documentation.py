"""Runs the commands that the documentation shows, as they stand there. test_from_source.py and
test_packaging.py run those that install."""

import re
import shlex
import shutil
import socket

import pytest

from harness.cluster import NODES
from harness.cvars import documented_rows
from harness.launcher import write_program
from harness.layouts import table
from harness.libraries import PROGRAMS
from harness.manual import ROOT, shown
from harness.runtime import ask, preloading

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


@pytest.fixture
def folder(home):
    """Where a reader types, and any user may write."""
    path = home / "work"
    shutil.copytree(ROOT / "examples", path / "examples")
    path.chmod(0o777)
    return path


def typed(launcher, prefix, folder, lines, **how):
    launcher.command = ["bash", "-ec"]
    return launcher.start("\n".join([f"PATH={prefix}/bin:$PATH", f"cd {folder}", *lines]), **how)


def build_app(prefix, folder):
    ask(prefix / "bin/mpicc", folder / "examples/hello.c", "-o", folder / "app")


def greetings(job, size):
    assert job.wait() == 0
    found = re.findall(rf"(?m)^Hello from rank (\d+) of {size} on (\S+)$", job.out)
    assert sorted(int(rank) for rank, _ in found) == list(range(size))
    return {host for _, host in found}


def test_the_readme(remote, prefix, folder):
    job = typed(remote, prefix, folder, shown("README.md", "mpicc ", "mpiexec "))
    assert greetings(job, 8) == set(NODES)


def test_the_runtime(mpiexec, prefix, folder):
    job = typed(mpiexec, prefix, folder, shown("docs/mpi.md", "mpicc ", "mpiexec -n"))
    assert greetings(job, 4) == {socket.gethostname()}


def test_an_existing_binary(mpiexec, prefix, folder, compiled):
    shutil.copy(compiled("mpich4", "which_library"), folder / "app")
    [line] = shown("docs/mpi.md", "mpiexec --embedded-mpi")
    line = line.replace("mpiexec", shlex.join(["mpiexec", *preloading(prefix)]))
    job = typed(mpiexec, prefix, folder, [line])
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4


def test_an_allocation(site, prefix, folder):
    build_app(prefix, folder)
    job = typed(site, prefix, folder, shown("docs/clusters.md", "salloc "))
    assert greetings(job, 8) == set(NODES)


@pytest.mark.parametrize("line", shown("docs/binding.md", "mpiexec "))
def test_binding(mpiexec, prefix, folder, line):
    """On a machine that has what the line asks for."""
    write_program(folder / "app")
    machine = {"HWLOC_SYNTHETIC": "pack:2 [numa] core:8 pu:1"}
    if "gpus" in line:
        machine = {"HWLOC_XMLFILE": str(PROGRAMS / "four_gpus.xml")}
    line = line.replace("mpiexec", "mpiexec --dry-run -launcher fork")
    rows = table(typed(mpiexec, prefix, folder, [line], env=machine))
    assert rows and all(re.match(r"\d", row.cpus) for row in rows)


def test_inspection(remote, prefix, folder):
    sleeper = remote.start("-n", 2, "sleep", 100)
    attempts = []

    def is_reported():
        attempts.append(typed(remote, prefix, folder, shown("docs/diagnosis.md", "mpiexec --")))
        return attempts[-1].wait() == 0 and "ranks 0-1: have not initialised" in attempts[-1].out

    assert sleeper.until(is_reported)


def test_the_debugger(mpiexec, prefix, folder):
    build_app(prefix, folder)
    [command] = shown("docs/diagnosis.md", "gdb ")
    session = [line.removeprefix("(gdb) ") for line in shown("docs/diagnosis.md", "(gdb) ")]
    (folder / "session").write_text("\n".join(session) + "\n")
    command = command.replace("gdb", "gdb -nx -batch -iex 'set debuginfod enabled off' -x session")
    job = typed(mpiexec, prefix, folder, [command])
    assert job.wait() == 0
    assert len(re.findall(r"executable_name = \S+ \"[^\"]*app\", pid = \d+", job.out)) == 4


def test_the_manual_has_each_control_variable():
    rows = (ROOT / "docs/mpi.md").read_text().rpartition("|---|\n")[2]
    assert rows.splitlines() == list(documented_rows())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = ROOT / page
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", path.read_text()):
        text = (path.parent / target if target else path).read_text()
        headings = re.findall(r"(?m)^#+ (.*)", text.lower())
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-")
                                        for heading in headings], f"{target}#{anchor}"
