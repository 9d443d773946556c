"""How scripts/quickstart gets what the build needs, on systems that are made of stand-ins. A
package that a stand-in installs is a file of that name, which the stand-ins for checks look for."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.launcher import write_program
from harness.manual import ROOT
from harness.needs import NOBODY

TOOLS = "bash cat cmp cut dirname env grep head make mkdir nproc realpath touch true".split()

# $1 is where packages go. As with the real ones, one unknown name fails the whole command.
INSTALLER = """
install_in() {
    folder=$1; shift
    for word; do ! grep -qxe "$word" "$SYSTEM/unavailable" || exit 1; done
    mkdir -p "$folder"
    for word; do case $word in -* | */*) ;; *) touch "$folder/$word" ;; esac; done
}
"""
STAND_INS = {
    "apt-get": 'install_in "$SYSTEM/packages" "$@"',
    "dnf": """case $* in
        *repolist*) cat "$SYSTEM/repositories" ;;
        *) install_in "$SYSTEM/packages" "$@" ;;
        esac""",
    "rpm": 'cat "$SYSTEM/rhel"',
    "sudo": """[ "$1" = -n ] && shift && [ -e "$SYSTEM/no-password" ] && exec "$@"; exit 1""",
    "micromamba": 'install_in "$5/lib/pkgconfig" "$@"',
    "pkg-config": """name=${2%_core}
        for file in "$SYSTEM"/packages/*"$name"* "${PKG_CONFIG_PATH%%:*}"/*"$name"*; do
            [ ! -e "$file" ] || exit 0
        done; exit 1""",
    "cc": "! grep -q munge",
}
CONFIGURE = """#!/bin/sh
echo "$CC $PKG_CONFIG_PATH" >configured
echo 'all:' >Makefile
"""


class System:
    """Has a compiler and make, no libraries, and an unpacked tarball."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.source = root / "volley"
        self.env = {"SYSTEM": str(root), "PATH": str(root / "bin")}
        shutil.copytree(ROOT / "scripts", self.source / "scripts")
        write_program(self.source / "configure", CONFIGURE)
        self.add("cc", "pkg-config")
        for tool in TOOLS:
            (root / "bin" / tool).symlink_to(shutil.which(tool) or tool)
        self.write(unavailable="", repositories="", rhel="", log="")

    def add(self, *names: str) -> None:
        for name in names:
            log = f'echo "{name} $*" >>"$SYSTEM/log"'
            write_program(self.root / "bin" / name,
                          f"#!/bin/sh\n{log}\n{INSTALLER}\n{STAND_INS[name]}\n")

    def write(self, **files: str) -> None:
        for name, text in files.items():
            (self.root / name).write_text(text + "\n")

    def add_sudo(self) -> None:
        self.add("sudo")
        (self.root / "no-password").touch()

    def run(self, script: str = "build", *arguments: str) -> "subprocess.CompletedProcess[str]":
        user = NOBODY if os.geteuid() == 0 else None
        if user:
            subprocess.run(["chown", "-hR", str(user), self.root], check=True)
        return subprocess.run([self.source / "scripts" / script, *arguments], env=self.env,
                              user=user, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def calls(self, start: str) -> list[str]:
        lines = (self.root / "log").read_text().splitlines()
        return [line for line in lines if line.startswith(start)]

    def has(self, package: str) -> bool:
        return (self.root / "packages" / package).exists()

    def configured(self) -> list[str]:
        return (self.source / "build/configured").read_text().split()


@pytest.fixture
def system(home: Path) -> System:
    return System(home)


@pytest.mark.parametrize("manager, unavailable, others", [
    ("apt-get", "libpmix-dev", ["libevent-dev", "libhwloc-dev", "libjansson-dev", "gfortran"]),
    ("dnf", "libsodium-devel", ["libevent-devel", "hwloc-devel", "pmix-devel", "gcc-gfortran"])])
def test_an_optional_package_may_be_unavailable(system, manager, unavailable, others):
    system.add(manager, "rpm")
    system.add_sudo()
    system.write(unavailable=unavailable)
    result = system.run()
    assert result.returncode == 0
    assert re.findall(r"cannot install (\S+),", result.stderr) == [unavailable]
    assert all(system.has(package) for package in others)

    system.write(log="")
    assert system.run().returncode == 0
    assert system.calls("sudo") == []


def test_a_required_package_may_not(system):
    system.add("dnf", "rpm")
    system.add_sudo()
    system.write(unavailable="hwloc-devel")
    result = system.run()
    assert result.returncode == 1
    assert result.stderr.endswith("is required: dnf install libevent-devel hwloc-devel\n")


@pytest.mark.parametrize("rhel, repository, python", [
    ("8", "powertools", "python39"), ("9", "crb", "python3"),
    ("9", "codeready-builder-for-rhel-9-x86_64-rpms", "python3"), ("", "", "python3")])
def test_the_advice_for_a_clone(system, rhel, repository, python):
    system.add("dnf", "rpm")
    others = ["crb-source", "codeready-builder-for-rhel-9-x86_64-debug-rpms", "updates-testing"]
    listing = "\n".join(f"{name}  Name" for name in [repository, *others])
    system.write(rhel=rhel, repositories=listing)
    (system.source / ".git").mkdir()
    result = system.run("quickstart")
    option = f"--enablerepo={repository} " if repository else ""
    packages = f"libevent-devel hwloc-devel autoconf automake {python}"
    assert result.returncode == 1
    assert f"required, have root run: dnf install {option}{packages}\n" in result.stderr


def test_no_password_is_asked_without_a_terminal(system):
    system.add("apt-get", "sudo")
    result = system.run("quickstart")
    assert result.returncode == 1
    assert "have root run: apt-get install libevent-dev libhwloc-dev\n" in result.stderr
    assert system.calls("sudo") == ["sudo -n true"]
    assert system.calls("apt-get") == []


def test_what_is_required_is_enough_without_root(system):
    system.add("apt-get", "micromamba")
    for package in "libevent-dev", "libhwloc-dev":
        write_program(system.root / "packages" / package)
    result = system.run()
    assert result.returncode == 0
    assert "optional parts, have root run: apt-get install gfortran libpmix-dev" in result.stderr
    assert system.calls("micromamba") == []


def test_the_active_conda_environment(system):
    system.add("apt-get", "micromamba")
    active = system.root / "active"
    for name in "bin/gcc", "lib/pkgconfig/libevent", "lib/pkgconfig/libhwloc":
        write_program(active / name)
    system.env["CONDA_PREFIX"] = str(active)
    assert system.run().returncode == 0
    assert system.configured() == [f"{active}/bin/gcc", f"{active}/lib/pkgconfig"]
    assert system.calls("micromamba") == []


def test_a_new_conda_environment(system):
    system.add("micromamba")
    (system.root / "active").mkdir()
    system.env["CONDA_PREFIX"] = str(system.root / "active")
    system.write(unavailable="libfabric-devel")
    assert system.run().returncode == 0
    packages = system.source / "build/conda/lib/pkgconfig"
    assert system.configured() == [str(packages)]
    assert (packages / "jansson").exists()
    assert all("--override-channels -c conda-forge " in call for call in system.calls("micromamba"))

    system.write(log="")
    assert system.run("build", "--disable-fortran").returncode == 0
    assert system.calls("micromamba") == []


def test_conda_does_not_stand_in_for_the_other_groups(system):
    system.add("apt-get", "micromamba")
    result = system.run("install-packages", "build", "openmpi")
    assert result.returncode == 1
    assert "libevent-dev libhwloc-dev openmpi-bin libopenmpi-dev\n" in result.stderr
    assert system.calls("micromamba") == []


def test_the_conda_recipe_has_our_version():
    [version] = re.findall(r"AC_INIT\(\[Volley\], \[(.*?)\]", (ROOT / "configure.ac").read_text())
    assert f"\n  version: {version}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()
