"""Sends and reduces CuPy's arrays through mpi4py. scripts/check-gpu runs it on a real GPU."""

import cupy
from mpi4py import MPI


def check(world, count):
    rank, size = world.rank, world.size
    previous = (rank - 1) % size
    indices = cupy.arange(count, dtype="int64")
    own = indices + rank
    received = cupy.zeros_like(own)
    total = cupy.zeros_like(own)
    # MPI does not wait for the kernels that fill them.
    cupy.cuda.get_current_stream().synchronize()

    world.Sendrecv(own, (rank + 1) % size, recvbuf=received, source=previous)
    world.Allreduce(own, total)
    world.Bcast(own, root=0)
    assert cupy.array_equal(received, indices + previous)
    assert cupy.array_equal(total, indices * size + sum(range(size)))
    assert cupy.array_equal(own, indices)


assert "Volley" in MPI.Get_library_version()
for length in 1, 1001, 3_000_001:
    check(MPI.COMM_WORLD, length)
