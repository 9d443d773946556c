"""Jobs whose ranks speak raw PMI."""

import pytest

from ranks.pmi import Pmi1, Pmi2, Slurm, converse

SIZE = 4

both_versions = pytest.mark.parametrize("client", [Pmi1, Pmi2])
all_dialects = pytest.mark.parametrize("client", [Pmi1, Pmi2, Slurm])


def speak(launch, client, body, size=SIZE, **how):
    """Start ranks that each connect as `client`, run body(pmi), and finalize."""
    def main(_):
        converse(client, body)

    return launch.py(size, main, **how)


def completed(job, children=0):
    """Whether the job succeeded, with every rank and spawned process at the end of its body."""
    return (job.wait() == 0
            and job.count("finished.rank.*") == job.size
            and job.count("finished.child.*") == children)


def reached_fault(job):
    """Whether the job got as far as the fault under test, and no rank saw anything wrong."""
    job.wait()
    return job.count("fault") == 1 and "AssertionError" not in job.err
