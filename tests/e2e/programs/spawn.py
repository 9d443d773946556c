"""Spawns three copies of itself, on the host given as an argument if any, and merges with them.

Each process prints "MERGED_RANK WORLD_SIZE MERGED_SIZE HOST".
"""

import sys

from mpi4py import MPI

others = MPI.Comm.Get_parent()
spawned = others != MPI.COMM_NULL
if not spawned:
    info = MPI.Info.Create({"host": sys.argv[1]} if sys.argv[1:] else {})
    others = MPI.COMM_WORLD.Spawn(sys.executable, [__file__], maxprocs=3, info=info)

merged = others.Merge(high=spawned)
assert merged.allgather(merged.rank) == list(range(merged.size))
sys.stdout.write(f"{merged.rank} {MPI.COMM_WORLD.size} {merged.size} {MPI.Get_processor_name()}\n")
merged.Free()
others.Disconnect()
