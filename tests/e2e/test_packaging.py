"""What is installed beside the programs: manual pages, bash's completion and the module file."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.cluster import NODES, SCRIPT
from harness.manual import shown
from harness.needs import require
from harness.runtime import ask

MODULES = Path("/usr/share/modules/init/bash")
COMPLETE = """. "$1"; COMP_LINE=$2 COMP_POINT=${#2}
compopt() { echo "<$2>"; }
_volley_mpiexec; printf '%s\n' "${COMPREPLY[@]}" """


def completions(prefix, line):
    script = prefix / "share/bash-completion/completions/mpiexec"
    return sorted(set(ask("bash", "-c", COMPLETE, "bash", script, line).split()))


@pytest.mark.parametrize("name, word", [("mpiexec", "--report"), ("mpirun", "--report"),
                                        ("mpicc", "-showme"), ("mpicxx", "VOLLEY_CXX")])
def test_manual_pages(prefix, name, word):
    require(shutil.which("groff"), "needs the package man-db")
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbu",
                           prefix / f"share/man/man1/{name}.1"], capture_output=True, text=True)
    assert page.stderr == ""
    assert name in page.stdout and word in page.stdout


@pytest.mark.parametrize("line, expected", [
    ("mpiexec --rep", ["--report", "--report-state-on-timeout"]),
    ("mpiexec --hostf", ["--hostfile"]),
    ("mpiexec -timeo", ["-timeout"]),
    (r"mpiexec -wdir a\ b --timeo", ["--timeout"]),
    ("""mpiexec -genv A 'b c' -x "D=e f" --timeo""", ["--timeout"]),
    ("mpiexec --rank-by ", ["core", "fill", "node", "numa", "slot", "socket"]),
    ("mpiexec -rank-by=sl", ["slot"]),
    ("mpiexec -n ", []),
    ("mpiexec -n 2 -hostfile ", ["<default>"]),
    ("mpiexec -env A B -genv C=D --timeo", ["--timeout"]),
    ("mpiexec -n 2 printen", ["<filenames>", "printenv"]),
    ("mpiexec app --rep", ["<default>"]),
    ("mpiexec app -x : -wdir ", ["<dirnames>"]),
    ("mpiexec --dv", []),
    ("mpiexec --help en", ["ending", "environment"]),
])
def test_completion(prefix, line, expected):
    assert completions(prefix, line) == expected


def test_completion_offers_what_the_help_lists(prefix):
    listed = re.findall(r"(?m)^  (-[\w-]+)", ask(prefix / "bin/mpiexec", "--help", "all"))
    offered = completions(prefix, "mpiexec -")
    accepted = listed[:listed.index("-arch")]
    assert len(accepted) > 80 and set(accepted) <= set(offered)


def test_the_module_keeps_the_system_s_manual_pages(build, home):
    require(MODULES.exists(), "needs the package environment-modules")
    prefix = home / "R&D tools"
    ask("make", "-s", "-C", build, "install", f"prefix={prefix}")
    script = f"""unset MANPATH; . {MODULES}; module use "$1/share/modulefiles"; module load volley
        command -v mpiexec; manpath -q"""
    command, manuals = ask("bash", "-ec", script, "bash", prefix).splitlines()
    assert command == f"{prefix}/bin/mpiexec"
    assert manuals.startswith(f"{prefix}/share/man:") and "/usr/share/man" in manuals.split(":")


def test_a_staged_tree_is_uninstalled_without_a_trace(build, home):
    ask("make", "-s", "-C", build, "install", f"DESTDIR={home}")
    assert list(home.rglob("bin/mpiexec"))
    ask("make", "-s", "-C", build, "uninstall", f"DESTDIR={home}")
    assert [path for path in home.rglob("*") if not path.is_dir() or path.name == "volley"] == []


def test_the_module_file(cluster, prefix, sanitizer_settings):
    require(MODULES.exists(), "needs the package environment-modules")
    documented = "; ".join(shown("docs/installing.md", "module ", "source "))
    script = f""". {MODULES}; {documented.replace("$HOME/volley", str(prefix))}
        command -v mpiexec; pkg-config --variable=pcfiledir volley; man -w mpiexec
        timeout 60 mpiexec -hosts {",".join(NODES)} hostname | sort
        module unload volley; echo "$PATH" """
    *lines, path = ask(SCRIPT, "exec", "login", "bash", "-ec", script,
                       env={**sanitizer_settings, **cluster.env}).splitlines()
    places = "bin/mpiexec", "lib/pkgconfig", "share/man/man1/mpiexec.1"
    assert lines == [*(str(prefix / place) for place in places), *NODES]
    assert str(prefix) not in path
