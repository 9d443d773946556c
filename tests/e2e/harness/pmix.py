"""Jobs whose ranks are plain libpmix clients. harness.pmi.completed() tells how they went."""

from ranks.pmix import converse

from .libraries import libpmix5

SIZE = 4
VERSIONS = ["pmix4", "pmix5"]


def use(launcher, compiled, version):
    """That libpmix is the server of the launcher's jobs, and in the client of ranks/pmix.py."""
    launcher.env["TEST_PMIX_CLIENT"] = str(compiled(version, "pmix_client"))
    if version == "pmix5":
        launcher.command += ["--pmix-library", libpmix5()]


def speak(launch, body, size=SIZE, **how):
    """Start ranks that each initialise, run body(pmix), and finalise."""
    def main(_):
        converse(body)

    return launch.py(size, main, **how)
