"""poisson.py mumps|cg SIDE SOLVES: PETSc solves Poisson's equation on a square, that many times."""

import sys

from mpi4py import MPI
from petsc4py import PETSc

method, side, solves = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
matrix = PETSc.Mat().createAIJ(side * side, nnz=(5, 2))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, side)
    matrix[row, row] = 4
    for j, i in (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1):
        if 0 <= j < side and 0 <= i < side:
            matrix[row, j * side + i] = -1
matrix.assemble()
solution, load = matrix.createVecs()
load.set(1)

solver = PETSc.KSP().create()
solver.setOperators(matrix)
if method == "mumps":
    solver.setType("preonly")
    solver.getPC().setType("lu")
    solver.getPC().setFactorSolverType("mumps")
else:
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-12)

MPI.COMM_WORLD.Barrier()
began = MPI.Wtime()
for _ in range(solves):
    solver.solve(load, solution)
seconds = MPI.Wtime() - began

assert solver.getConvergedReason() > 0
for value in solution.norm(), solution.max()[1]:
    PETSc.Sys.Print("result", value)
PETSc.Sys.Print("seconds", seconds)
