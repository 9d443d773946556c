"""membrane.py CELLS: FEniCSx finds the shape of a square membrane under a load."""

import sys

import ufl
from dolfinx import fem, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI

world = MPI.COMM_WORLD


def solve(cells):
    square = mesh.create_unit_square(world, cells, cells)
    space = fem.functionspace(square, ("Lagrange", 1))
    square.topology.create_connectivity(1, 2)
    edge = fem.locate_dofs_topological(space, 1, mesh.exterior_facet_indices(square.topology))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    problem = LinearProblem(
        ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx, v * ufl.dx,
        bcs=[fem.dirichletbc(0.0, edge, space)], petsc_options_prefix="membrane_",
        petsc_options={"ksp_type": "cg", "pc_type": "gamg", "ksp_rtol": 1e-12})
    height = problem.solve()
    return [world.allreduce(fem.assemble_scalar(fem.form(integrand * ufl.dx)))
            for integrand in (height, height * height)]


solve(8)  # compiles the forms
world.Barrier()
began = MPI.Wtime()
integrals = solve(int(sys.argv[1]))
seconds = MPI.Wtime() - began

if world.rank == 0:
    for value in integrals:
        print("result", value)
    print("seconds", seconds)
