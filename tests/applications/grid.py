"""grid.py write|check FILE: an HDF5 file that all ranks write together, and what it must hold."""

import sys

import h5py
import numpy

# No boundary between two ranks' parts is one between pages.
GRID = numpy.arange(202 * 101, dtype="f8").reshape(202, 101)
STEPS = 5


def write(path):
    from mpi4py import MPI

    rank, size = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    rows = slice(rank * len(GRID) // size, (rank + 1) * len(GRID) // size)
    columns = numpy.s_[:, rank::size]
    with h5py.File(path, "w", driver="mpio", comm=MPI.COMM_WORLD) as file:
        def create(name, **how):
            return file.create_dataset(name, GRID.shape, GRID.dtype, **how)

        create("independent")[rows] = GRID[rows]
        for name, part, how in [("rows", rows, {}),
                                ("columns", columns, {}),
                                ("chunked", columns, {"chunks": (17, 13)}),
                                ("compressed", rows, {"chunks": (17, 13), "compression": "gzip"})]:
            dataset = create(name, **how)
            with dataset.collective:
                dataset[part] = GRID[part]
                assert (dataset[part] == GRID[part]).all(), name

    for step in range(STEPS):
        with h5py.File(path, "a", driver="mpio", comm=MPI.COMM_WORLD) as file:
            assert (file["rows"][:] == GRID).all()
            file.create_dataset(f"steps/{step}", GRID.shape, GRID.dtype)[rows] = GRID[rows] + step
    if rank == 0:
        print(MPI.Get_library_version().split()[0])


def check(path):
    expected = dict.fromkeys(["independent", "rows", "columns", "chunked", "compressed"], GRID)
    expected.update({f"steps/{step}": GRID + step for step in range(STEPS)})
    with h5py.File(path, "r") as file:
        for name, values in expected.items():
            print(name, (file[name][:] != values).sum())


{"write": write, "check": check}[sys.argv[1]](sys.argv[2])
