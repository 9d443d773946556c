"""A JAX script that knows nothing of mpiexec. Prints "RANK HOST MEAN", for the ranks' 1, 2, 3..."""

import socket

import jax
import numpy
from jax.experimental import multihost_utils

jax.distributed.initialize()
values = multihost_utils.process_allgather(numpy.float32(jax.process_index() + 1))
print(f"{jax.process_index()} {socket.gethostname()} {values.mean():.3f}")
jax.distributed.shutdown()
