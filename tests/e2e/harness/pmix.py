"""Jobs whose ranks are plain libpmix clients. harness.pmi.completed() tells how they went."""

from ranks.pmix import converse

SIZE = 4


def speak(launch, body, size=SIZE, **how):
    """Start ranks that each initialise, run body(pmix), and finalise."""
    def main(_):
        converse(body)

    return launch.py(size, main, **how)
