"""Jobs whose ranks are plain libpmix clients. harness.pmi.completed() tells how they went."""

from ranks.pmix import Pmix

SIZE = 4


def speak(launch, body, size=SIZE, **how):
    """Start ranks that each initialise, run body(pmix), and finalise."""
    def main(_):
        pmix = Pmix().start()
        body(pmix)
        pmix.finish()

    return launch.py(size, main, **how)


def hosts(launch, size):
    """The host of each rank, under the `launch` fixture. None stands for this machine."""
    return ["abcd"[rank % 4] if "-hosts" in launch.command else None for rank in range(size)]
