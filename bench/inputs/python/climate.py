"""climate.py STEPS: all ranks write a netCDF file together, and read back each other's rows."""

import sys

import numpy
from mpi4py import MPI
from netCDF4 import Dataset

world = MPI.COMM_WORLD
steps = int(sys.argv[1])
rows = 100
grid = numpy.arange(rows * 300.0).reshape(rows, 300) + world.rank

world.Barrier()
began = MPI.Wtime()
with Dataset("climate.nc", "w", parallel=True, comm=world) as file:
    for name, size in ("time", None), ("y", rows * world.size), ("x", 300):
        file.createDimension(name, size)
    temperature = file.createVariable("temperature", "f8", ("time", "y", "x"))
    temperature.set_collective(True)
    for step in range(steps):
        temperature[step, rows * world.rank:rows * (world.rank + 1)] = numpy.sqrt(grid + step)
with Dataset("climate.nc", parallel=True, comm=world) as file:
    sums = world.gather(file["temperature"][:, world.rank::world.size].sum())
seconds = MPI.Wtime() - began

if world.rank == 0:
    for value in sums:
        print("result", value)
    print("seconds", seconds)
