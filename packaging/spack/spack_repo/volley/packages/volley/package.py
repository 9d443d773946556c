"""Volley's package for Spack. docs/packages.md has the commands."""

from pathlib import Path
from types import ModuleType
from typing import List

from spack.package import (
    Executable, LibraryList, Spec, depends_on, filter_compiler_wrappers, find_libraries, provides,
    variant, version)

try:
    from spack.package import EnvironmentModifications, Prefix
    from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
except ImportError:  # before Spack 1.0
    from spack.package import AutotoolsPackage
    from spack.util.environment import EnvironmentModifications
    from spack.util.prefix import Prefix


class Volley(AutotoolsPackage):
    """An mpiexec for every MPI, with an MPI library of its own."""

    # The clone that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()
    version("main", branch="main")

    variant("embedded-mpi", default=True, description="Build the MPI library")
    variant("fortran", default=True, when="+embedded-mpi", description="Build the Fortran bindings")
    variant("libfabric", default=True, when="+embedded-mpi", description="Use fast networks")
    variant("pmix", default=True, description="Launch Open MPI programs and other PMIx clients")
    variant("libsodium", default=True, description="Use a scheduler to launch")
    variant("munge", default=True, when="+libsodium", description="Send the job's secret by munge")
    variant("elfutils", default=True, description="Show the stack of a rank that crashes")
    variant("expat", default=True, description="Read the platforms of mpiexec --simulate")
    variant("jansson", default=True, description="Write the JSON of mpiexec --report")

    provides("mpi@:5.0", when="+embedded-mpi")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+embedded-mpi")  # for mpicxx to run
    depends_on("fortran", type="build", when="+fortran")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.9:", type="build", when="+embedded-mpi")

    depends_on("libevent@2.1:")
    depends_on("hwloc@2:")
    depends_on("libfabric@1.9:", when="+libfabric")
    depends_on("pmix@4.2.2:", when="+pmix")
    depends_on("libsodium@1.0.14:", when="+libsodium")
    depends_on("munge", when="+munge")
    depends_on("elfutils@0.158:", when="+elfutils")
    depends_on("expat@2.2:", when="+expat")
    depends_on("jansson@2.10:", when="+jansson")

    build_directory = "spack-build"

    filter_compiler_wrappers(
        "mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif90", "mpif77", relative_root="bin")

    def autoreconf(self, spec: Spec, prefix: Prefix) -> None:
        Executable("./autogen.sh")()

    def configure_args(self) -> List[str]:
        def is_on(name: str) -> str:
            return "yes" if self.spec.satisfies(f"+{name}") else "no"

        features = ["embedded-mpi", "fortran"]
        libraries = ["libfabric", "pmix", "libsodium", "munge", "elfutils", "jansson", "expat"]
        return [*(f"--enable-{name}={is_on(name)}" for name in features),
                *(f"--with-{name}={is_on(name)}" for name in libraries)]

    @property
    def libs(self) -> LibraryList:
        names = ["libmpi_abi"]
        if "fortran" in self.spec.last_query.extra_parameters:
            names.insert(0, "libmpifort_abi")
        return find_libraries(names, root=self.prefix.lib)

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+embedded-mpi"):
            env.set("MPICC", self.prefix.bin.mpicc)
            env.set("MPICXX", self.prefix.bin.mpicxx)
        if self.spec.satisfies("+fortran"):
            env.set("MPIF77", self.prefix.bin.mpif77)
            env.set("MPIF90", self.prefix.bin.mpif90)
            env.set("MPIFC", self.prefix.bin.mpifort)

    def setup_dependent_build_environment(self, env: EnvironmentModifications,
                                          dependent_spec: Spec) -> None:
        """A dependent compiles through Spack's wrappers, which add its flags and run paths."""
        self.setup_run_environment(env)
        for language in "cc", "cxx", "fc":
            compiler = getattr(dependent_spec.package.module, f"spack_{language}", None)
            if compiler:
                env.set(f"VOLLEY_{language.upper()}", compiler)

    def setup_dependent_package(self, module: ModuleType, dependent_spec: Spec) -> None:
        self.spec.mpicc = self.prefix.bin.mpicc
        self.spec.mpicxx = self.prefix.bin.mpicxx
        self.spec.mpif77 = self.prefix.bin.mpif77
        self.spec.mpifc = self.prefix.bin.mpifort
