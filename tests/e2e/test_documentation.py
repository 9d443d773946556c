"""Runs the commands that the documentation shows, as they stand there. test_from_source.py and
test_packaging.py run those that install."""

import json
import re
import shlex
import shutil
import signal
import socket

import pytest

from harness.cluster import NODES
from harness.cvars import documented_rows
from harness.launcher import write_program
from harness.layouts import table
from harness.libraries import PROGRAMS, lean, peer
from harness.manual import ROOT, comparable, shown, transcripts
from harness.needs import require
from harness.runtime import ask, preloading, sanitizers_of
from harness.waiting import eventually

PAGES = sorted(str(path.relative_to(ROOT))
               for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
README = transcripts("README.md")
TUTORIAL = transcripts("docs/tutorial.md")
RECIPES = transcripts("docs/recipes.md")
PRODUCT = ["base", "bootstrap", "control", "hydra_proxy", "job", "mpi", "mpiexec", "overlay",
           "pmi_wire", "process", "simulator", "topology"]
FOLDERS = [*PRODUCT, ".ci", "bench", "docs", "examples", "packaging", "scripts", "tests"]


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


def write_gdb_session(page, folder):
    lines = [line.removeprefix("(gdb) ") for line in shown(page, "(gdb) ")]
    (folder / "session").write_text("\n".join(lines) + "\n")


def gdb_command(page, folder):
    """The page's gdb, made to run the page's session."""
    [command] = shown(page, "gdb ")
    write_gdb_session(page, folder)
    return command.replace("gdb", "gdb -nx -batch -iex 'set debuginfod enabled off' -x session")


def greetings(job, size):
    assert job.wait() == 0
    found = re.findall(rf"(?m)^Hello from rank (\d+) of {size} on (\S+)$", job.out)
    assert sorted(int(rank) for rank, _ in found) == list(range(size))
    return {host for _, host in found}


class Reader:
    """Types the commands of a transcript, and compares what they print with what the page shows."""

    def __init__(self, launcher, prefix, folder):
        self.launcher = launcher
        self.prefix = prefix
        self.folder = folder
        # examples/crash.c has to die of its signal, and not of a sanitizer's handler.
        self.exports = ["export ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0"]
        self.names = {"laptop": socket.gethostname()}

    def start(self, command):
        embedded = shlex.join([*preloading(self.prefix), "--embedded-mpi"])
        lines = ["set +e", "exec 2>&1", *self.exports, command.replace("--embedded-mpi", embedded)]
        return typed(self.launcher, self.prefix, self.folder, lines)

    def expected(self, step):
        def rename(line):
            return re.sub(r"\w+", lambda word: self.names.get(word[0], word[0]), line)

        return comparable([rename(line) for line in step.output])

    def outcome(self, step):
        job = self.start(step.command)
        return job.wait(), comparable(job.lines())

    def follow(self, steps):
        for step in steps:
            if step.command.startswith("export "):
                self.exports.append(step.command)
            else:
                assert self.outcome(step) == (0, self.expected(step)), step.command

    def repeat(self, step, status):
        """For a report, in which a busy machine may leave no time for the stacks."""
        outcomes = []

        def is_as_shown():
            outcomes.append(self.outcome(step))
            return outcomes[-1] == (status, self.expected(step))

        assert eventually(is_as_shown), outcomes[-1]


@pytest.fixture
def reader(mpiexec, prefix, folder):
    return Reader(mpiexec, prefix, folder)


def test_each_transcript_has_a_test():
    assert list(README) == ["A first job", "What only Volley does"]
    assert list(TUTORIAL) == ["On your laptop", "On two hosts", "In a Slurm job",
                              "A job that hangs"]
    assert list(RECIPES) == ["MPI with OpenMP", "GPUs", "Python", "A parameter sweep",
                             "One rank under valgrind"]


def test_the_readme(reader):
    require(shutil.which("mpicc.mpich"), "needs the packages mpich and libmpich-dev")
    *steps, timed_out = README["What only Volley does"]
    reader.follow(README["A first job"] + steps)
    reader.repeat(timed_out, status=124)


def test_the_tutorial(site, prefix, folder):
    reader = Reader(site, prefix, folder)
    reader.names["laptop"] = "login"
    reader.exports.append("export HWLOC_SYNTHETIC='core:2 pu:1' VOLLEY_DEADLOCK_AFTER=1")
    reader.exports.append("export VOLLEY_END_DEADLOCK_AFTER=0")  # as at a terminal
    reader.follow(TUTORIAL["On your laptop"] + TUTORIAL["On two hosts"])
    reader.follow(TUTORIAL["In a Slurm job"])

    compiling, hanging, inspecting = TUTORIAL["A job that hangs"]
    reader.follow([compiling])
    job = reader.start(f"exec {hanging.command}")
    assert job.until(lambda: comparable(job.lines()) == reader.expected(hanging))
    reader.repeat(inspecting, status=0)
    assert job.signal(signal.SIGINT).wait() == 130


def test_the_recipe_for_openmp(reader):
    reader.names["node1"] = socket.gethostname()
    reader.exports.append("export HWLOC_SYNTHETIC='pack:2 [numa] core:4 pu:1'")
    reader.follow(RECIPES["MPI with OpenMP"])


def test_the_recipe_for_gpus(reader):
    reader.exports.append(f"export HWLOC_XMLFILE={PROGRAMS}/four_gpus.xml")
    reader.follow(RECIPES["GPUs"])


def test_the_recipe_for_python(reader, home):
    write_program(home / "bin/python", f'#!/bin/sh\nexec {peer("mpich5")}/bin/python "$@"\n')
    reader.exports.append(f"PATH={home}/bin:$PATH")
    reader.exports += [f"export {name}={value}" for name, value in lean("mpich5", {}).items()]
    reader.follow(RECIPES["Python"])


def test_the_recipe_for_a_sweep(reader):
    reader.follow(RECIPES["A parameter sweep"])


def test_a_pool(mpiexec, prefix, folder):
    write_program(folder / "app", '#!/bin/sh\necho "$1 $PMI_RANK"\n')
    (folder / "inputs.txt").write_text("a\nb\n")
    job = typed(mpiexec, prefix, folder, shown("docs/pools.md", "mpiexec --pool xargs"))
    assert (job.wait(), job.lines()) == (0, ["a 0", "a 1", "b 0", "b 1"])


def test_the_recipe_for_containers(remote, prefix, folder):
    """Each rank has a user and a mount namespace of its own, as under an unprivileged Apptainer."""
    build_app(prefix, folder)
    [line] = shown("docs/recipes.md", "mpiexec -hosts")
    line = line.replace("apptainer exec app.sif /app/hello", "unshare -c -m ./app")
    assert greetings(typed(remote, prefix, folder, [line]), 4) == {"node1", "node2"}


def test_the_recipe_for_gdb(mpiexec, prefix, folder):
    compiling, running = shown("docs/recipes.md", "mpicc -g examples/crash.c", "mpiexec --stdin")
    write_gdb_session("docs/recipes.md", folder)
    job = typed(mpiexec, prefix, folder, [compiling, f"{running} <session"])
    assert job.wait() == 1
    assert "$1 = 1\n" in job.out
    assert job.messages("rank 1 .* without calling MPI_Finalize")


def test_the_recipe_for_valgrind(mpiexec, prefix, folder):
    require(shutil.which("valgrind"), "needs the package valgrind")
    lines = [step.command for step in RECIPES["One rank under valgrind"]]
    if sanitizers_of(prefix):  # valgrind cannot run what our mpicc then builds
        lines[0] = lines[0].replace("mpicc", "mpicc.mpich")
    assert greetings(typed(mpiexec, prefix, folder, lines), 2) == {socket.gethostname()}


def test_the_runtime(mpiexec, prefix, folder):
    job = typed(mpiexec, prefix, folder, shown("docs/mpi.md", "mpicc ", "mpiexec -n"))
    assert greetings(job, 4) == {socket.gethostname()}


def test_fortran(mpiexec, prefix, folder):
    require((prefix / "include/mpif.h").exists(), "needs a Fortran compiler")
    job = typed(mpiexec, prefix, folder, shown("docs/fortran.md", "mpifort ", "mpiexec -n"))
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


@pytest.mark.parametrize("line", shown("docs/clusters.md", "mpiexec "))
def test_named_hosts(remote, prefix, folder, line):
    build_app(prefix, folder)
    job = typed(remote, prefix, folder, [line])
    assert greetings(job, 4) == {"node1", "node2"}


def test_a_firewalled_site(site, prefix, folder):
    build_app(prefix, folder)
    job = typed(site.salloc("-N4"), prefix, folder, shown("docs/security.md", "mpiexec "))
    assert greetings(job, 4) == set(NODES)


@pytest.mark.parametrize("line", shown("docs/running.md", "mpiexec -n") +
                         shown("docs/dialects.md", "mpiexec ", "mpirun "))
def test_the_usual_command_lines(mpiexec, prefix, folder, line):
    for name in "app", "manager", "worker":
        write_program(folder / name, '#!/bin/sh\necho "$PMI_HOSTNAME,$DEBUG"\n')
    job = typed(mpiexec, prefix, folder, [line], env={"HYDRA_LAUNCHER": "fork"})
    assert job.wait() == 0
    hosts = "aaaabbbb" if re.search(" -(hosts|H) ", line) else [socket.gethostname()] * 4
    debug = "1" if "DEBUG" in line else ""
    assert [text.split()[-1] for text in job.lines()] == [f"{host},{debug}" for host in hosts]


@pytest.mark.parametrize("page, library", [("docs/pmi.md", "mpich4"), ("docs/pmix.md", "ompi4")])
def test_another_library(mpiexec, prefix, folder, page, library):
    lines = shown(page, "mpicc.", "mpiexec ")
    require(shutil.which(lines[0].split()[0]), "needs Debian's MPICH and Open MPI")
    greetings(typed(mpiexec, prefix, folder, lines, env=lean(library)), 4)


def test_the_report(mpiexec, prefix, folder):
    build_app(prefix, folder)
    greetings(typed(mpiexec, prefix, folder, shown("docs/diagnosis.md", "mpiexec -n")), 4)
    assert len(json.loads((folder / "run.json").read_text())["ranks"]) == 4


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
    lines = shown("docs/diagnosis.md", "mpiexec --inspect")
    attempts = []

    def is_reported():
        attempts.append(typed(remote, prefix, folder, lines))
        return attempts[-1].wait() == 0 and "ranks 0-1: have not initialised" in attempts[-1].out

    assert sleeper.until(is_reported)


def test_the_debugger(mpiexec, prefix, folder):
    build_app(prefix, folder)
    job = typed(mpiexec, prefix, folder, [gdb_command("docs/diagnosis.md", folder)])
    assert job.wait() == 0
    assert len(re.findall(r"executable_name = \S+ \"[^\"]*app\", pid = \d+", job.out)) == 4


@pytest.fixture
def checkout(folder, build, prefix):
    """What a contributor has at hand."""
    (folder / "build").symlink_to(build)
    ask(prefix / "bin/mpicc", folder / "examples/hello.c", "-o", folder / "hello")
    return folder


def test_running_one_test(mpiexec, prefix, checkout):
    lines = shown("CONTRIBUTING.md", "build/tests/", "build/bin/mpiexec -n")
    job = typed(mpiexec, prefix, checkout, ["exec 2>&1", *lines])
    assert job.wait() == 0
    assert re.search(r"PASSED +\] [1-9].*\n[1-9]\d* cases passed on 3 ranks", job.out, re.S)
    [line] = shown("CONTRIBUTING.md", "/usr/bin/python3 -m pytest")
    _, _, _, path, _, name, *_ = line.split()
    assert f"def {name}(" in (ROOT / path).read_text()


def test_tracing_a_tree(mpiexec, prefix, checkout):
    job = typed(mpiexec, prefix, checkout, shown("CONTRIBUTING.md", "build/bin/mpiexec -launcher"))
    greetings(job, 3)
    topics = re.findall(r"(?m)^\[trace\] \S+ \S+ \S+ (\w+):", job.err)
    assert set(topics) == {"launch", "control", "pmi"}


def test_debugging_a_proxy(mpiexec, prefix, checkout):
    job = typed(mpiexec, prefix, checkout, [gdb_command("CONTRIBUTING.md", checkout)])
    assert job.wait() == 0
    assert re.search(r"(?m)^#0 .*proxy_run ", job.out)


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


@pytest.mark.parametrize("page", PAGES)
def test_named_source_files_exist(page):
    paths = re.findall(rf"`((?:{'|'.join(FOLDERS)})/[\w./-]*)[` ]", (ROOT / page).read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


def product_text(*patterns):
    return "".join(path.read_text() for folder in PRODUCT for pattern in patterns
                   for path in (ROOT / folder).rglob(pattern))


def test_contributing_quotes_real_code():
    quoted = re.findall(r"(?m)^ {7,}(\S.*?)(?:\.\.\..*)?$", (ROOT / "CONTRIBUTING.md").read_text())
    code = product_text("*.c", "*.table")
    assert quoted and [line for line in quoted if line not in code] == []


def test_troubleshooting_quotes_real_messages():
    code = re.sub(r'"\s*\n\s*"', "", product_text("*.[ch]"))
    literals = "\n".join(re.findall(r'"(.*)"', code))
    tables = (ROOT / "docs/troubleshooting.md").read_text().partition("| Message |")[2]
    quoted = re.findall(r"(?m)^\| `(.*?)` \|", tables)
    assert len(quoted) == tables.count("\n| ") - tables.count("| Message |")

    def is_real(message):
        """Each ... stands for a conversion of printf."""
        parts = re.sub(r" ?\.\.\.$", "", message).split("...")
        return re.search(r"%[\w.]+".join(map(re.escape, parts)), literals)

    assert [message for message in quoted if not is_real(message)] == []


def test_the_manual_is_installed(prefix):
    examples = [str(path.relative_to(ROOT)) for path in (ROOT / "examples").iterdir()]
    installed = prefix / "share/doc/volley"
    assert [name for name in PAGES + examples if not (installed / name).exists()] == []
