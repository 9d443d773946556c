"""messages.py ROUNDS: heat spreads along a rod, with buffers, objects, a window and a file."""

import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rod = world.Create_cart([world.size], periods=[True])
left, right = rod.Shift(0, 1)
heat = array("d", [0, rod.rank + 1, 0])
cells = memoryview(heat)
total = array("d", [0])

rod.Barrier()
began = MPI.Wtime()
for step in range(int(sys.argv[1])):
    requests = [rod.Irecv(cells[:1], left, 0), rod.Irecv(cells[2:], right, 1)]
    rod.Send(cells[1:2], right, 0)
    rod.Send(cells[1:2], left, 1)
    MPI.Request.Waitall(requests)
    heat[1] += (heat[0] - 2 * heat[1] + heat[2]) / 1000
    rod.Allreduce(cells[1:2], total)
    profile = rod.allgather(heat[1])
seconds = MPI.Wtime() - began

window = MPI.Win.Allocate(8, comm=rod)
window.Fence()
window.Put(cells[1:2], right)
window.Fence()
from_left = rod.gather(array("d", bytes(window.tomemory()))[0])
window.Free()

file = MPI.File.Open(rod, "profile", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at_all(8 * rod.rank, cells[1:2])
file.Close()
rod.Barrier()

if rod.rank == 0:
    with open("profile", "rb") as stored:
        for value in *total, *profile, *from_left, *array("d", stored.read()):
            print("result", value)
    print("seconds", seconds)
