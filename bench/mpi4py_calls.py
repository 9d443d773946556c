"""Times calls of mpi4py on two ranks, with the options and the output of bench/mpi/main.c.

The family "pickle" passes Python objects, and the others pass buffers. mpi4py asks for
MPI_THREAD_MULTIPLE, as it does for any program. Each step changes the data and checks the result.
"""

import argparse
import fnmatch
import signal
import statistics
import sys
import time
from array import array
from collections.abc import Callable, Iterator
from typing import Any

import mpi4py

mpi4py.rc.initialize = False  # the rows can be listed with no job
from mpi4py import MPI  # noqa: E402

BATCHES = 7
WORLD = MPI.COMM_WORLD

# Takes the number of the step, and tells whether the result was right.
Step = Callable[[int], bool]
# Takes a size in bytes and yields one step; then it frees what it made.
Benchmark = Callable[[int], Iterator[Step]]

ROWS: dict[str, tuple[Benchmark, int]] = {}


def rows(name: str, *sizes: int) -> Callable[[Benchmark], Benchmark]:
    def register(benchmark: Benchmark) -> Benchmark:
        ROWS.update({f"{name}:{size}": (benchmark, size) for size in sizes})
        return benchmark
    return register


def doubles(size: int) -> "array[float]":
    return array("d", bytes(size))


def pickled(name: str, sizes: tuple[int, ...], call: Callable[[Any, int], Any]) -> None:
    """CALL takes a message and the other rank, and returns a message of this step."""
    @rows(f"pickle/{name}", *sizes)
    def benchmark(size: int) -> Iterator[Step]:
        payload, peer = bytes(size), 1 - WORLD.rank
        yield lambda step: bool(call((step, payload), peer)[0] == step)


def buffered(name: str, sizes: tuple[int, ...], call: Callable[[Any, Any, int], Any]) -> None:
    """CALL takes two buffers and the other rank, and brings the last word across."""
    @rows(f"buffer/{name}", *sizes)
    def benchmark(size: int) -> Iterator[Step]:
        out, into, peer = doubles(size), doubles(size), 1 - WORLD.rank

        def step(number: int) -> bool:
            out[-1] = number
            call(out, into, peer)
            return into[-1] == number
        yield step


def object_round_trip(message: Any, peer: int) -> Any:
    if peer == 1:
        WORLD.send(message, peer)
    received = WORLD.recv(source=MPI.ANY_SOURCE)
    if peer == 0:
        WORLD.send(received, peer)
    return received


def object_isend(message: Any, peer: int) -> Any:
    request = WORLD.isend(message, peer)
    received = WORLD.recv(source=peer)
    request.wait()
    return received


def object_bcast(message: Any, _: int) -> Any:
    return WORLD.bcast(message, root=message[0] % 2)


def object_gather_scatter(message: Any, _: int) -> Any:
    return WORLD.scatter(WORLD.gather(message) or [])


def round_trip(out: Any, into: Any, peer: int) -> None:
    if peer == 1:
        WORLD.Send(out, peer)
    WORLD.Recv(into, peer)
    if peer == 0:
        WORLD.Send(out, peer)


def exchange(out: Any, into: Any, peer: int) -> None:
    MPI.Request.Waitall([WORLD.Irecv(into, peer), WORLD.Isend(out, peer)])


def bcast(out: Any, into: Any, peer: int) -> None:
    root = int(out[-1]) % 2
    if root != peer:
        into[-1] = out[-1]
    WORLD.Bcast(into, root)


def allgather(out: Any, into: Any, _: int) -> None:
    WORLD.Allgather(memoryview(out)[len(out) // 2:], into)


def alltoall(out: Any, into: Any, _: int) -> None:
    out[len(out) // 2 - 1] = out[-1]
    WORLD.Alltoall(out, into)


FEW = 16, 4000, 400000
pickled("round-trip", FEW, object_round_trip)
pickled("isend", FEW, object_isend)
pickled("sendrecv", FEW, lambda message, peer: WORLD.sendrecv(message, peer, source=peer))
pickled("bcast", FEW, object_bcast)
pickled("gather-scatter", (16, 40000), object_gather_scatter)
pickled("allgather", (16, 40000), lambda message, peer: WORLD.allgather(message)[peer])
pickled("alltoall", (16, 40000), lambda message, peer: WORLD.alltoall([message] * 2)[peer])
pickled("allreduce", (16,), lambda message, _: WORLD.allreduce(message, MPI.MAX))
buffered("round-trip", FEW, round_trip)
buffered("isend", FEW, exchange)
buffered("sendrecv", FEW, lambda out, into, peer: WORLD.Sendrecv(out, peer, 0, into, peer))
buffered("bcast", FEW, bcast)
buffered("allreduce", FEW, lambda out, into, _: WORLD.Allreduce(out, into, MPI.MAX))
buffered("iallreduce", (16, 40000),
         lambda out, into, _: WORLD.Iallreduce(out, into, MPI.MAX).Wait())
buffered("allgather", (16, 40000), allgather)
buffered("alltoall", (16, 40000), alltoall)


@rows("buffer/barrier", 0)
def barrier(_: int) -> Iterator[Step]:
    def step(_: int) -> bool:
        WORLD.Barrier()
        return True

    yield step


@rows("pickle/dup-allreduce", 0)
def dup_allreduce(_: int) -> Iterator[Step]:
    def step(number: int) -> bool:
        comm = WORLD.Dup()
        total: int = comm.allreduce(number)
        comm.Free()
        return total == 2 * number
    yield step


@rows("rma/put-fence", 16, 40000)
def put_fence(size: int) -> Iterator[Step]:
    out, exposed, peer = doubles(size), doubles(size), 1 - WORLD.rank
    window = MPI.Win.Create(exposed, comm=WORLD)

    def step(number: int) -> bool:
        out[-1] = number
        window.Fence()
        window.Put(out, peer)
        window.Fence()
        return exposed[-1] == number
    yield step
    window.Free()


@rows("rma/put-get-lock", 16, 40000)
def put_get_lock(size: int) -> Iterator[Step]:
    out, into, peer = doubles(size), doubles(size), 1 - WORLD.rank
    window = MPI.Win.Allocate(size, comm=WORLD)

    def step(number: int) -> bool:
        out[-1] = number
        window.Lock(peer)
        window.Put(out, peer)
        window.Flush(peer)
        window.Get(into, peer)
        window.Unlock(peer)
        return into[-1] == number
    yield step
    window.Free()


@rows("rma/shared-counter", 8)
def shared_counter(size: int) -> Iterator[Step]:
    one, fetched = array("q", [1]), array("q", [-1])
    window = MPI.Win.Allocate(size, comm=WORLD)
    window.tomemory()[:] = bytes(size)
    WORLD.Barrier()

    def step(_: int) -> bool:
        previous = fetched[0]
        window.Lock(0, MPI.LOCK_SHARED)
        window.Fetch_and_op(one, fetched, 0)
        window.Unlock(0)
        return fetched[0] > previous
    yield step
    window.Free()


class Timer:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.done = 0
        self.right = True

    def batch(self, steps: int) -> float:
        """The seconds for one step, on the slower rank."""
        numbers = range(self.done + 1, self.done + steps + 1)
        WORLD.Barrier()
        began = time.perf_counter()
        right_steps = sum(map(self.step, numbers))
        took: float = WORLD.allreduce(time.perf_counter() - began, MPI.MAX)
        self.right &= WORLD.allreduce(right_steps == steps, MPI.LAND)
        self.done += steps
        return took / steps

    def median(self, budget: float) -> float:
        steps = 1
        for _ in range(3):  # also the warm-up
            steps = int(budget / (BATCHES + 2) / self.batch(steps)) + 1
        return statistics.median(self.batch(steps) for _ in range(BATCHES))


def measure(row: str, budget: float) -> bool:
    benchmark, size = ROWS[row]
    for step in benchmark(size):
        timer = Timer(step)
        microseconds = timer.median(budget) * 1e6
    if WORLD.rank == 0:
        value = f"{microseconds:.4f}" if timer.right else "wrong"
        print(f"{row.partition(':')[0]:30} {size:8} {value:>12} us", flush=True)
    return timer.right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-l", dest="list", action="store_true", help="list the rows")
    parser.add_argument("-t", dest="budget", type=float, default=0.1, help="seconds for one row")
    parser.add_argument("-w", dest="limit", type=int, default=0, help="the most for one row")
    parser.add_argument("globs", nargs="*", default=["*"], help="match FAMILY/NAME:SIZE")
    options = parser.parse_args()
    chosen = [row for row in ROWS if any(fnmatch.fnmatch(row, glob) for glob in options.globs)]
    if options.list:
        print("\n".join(chosen))
        return 0
    MPI.Init_thread()
    if WORLD.size != 2:
        parser.error("needs two ranks")
    right = True
    for row in chosen:
        signal.alarm(options.limit)
        right &= measure(row, options.budget)
    MPI.Finalize()
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
