"""Gives mpi4py memory from the CUDA driver, as CuPy and Numba do."""

import ctypes
import sys

from mpi4py import MPI

COUNT = 100_000
Ints = ctypes.c_int32 * COUNT
TYPE = "<i4" if sys.byteorder == "little" else ">i4"
SIZE = ctypes.c_size_t(ctypes.sizeof(Ints))

driver = ctypes.CDLL("libcuda.so.1")


class DeviceArray:
    def __init__(self, value):
        self.address = ctypes.c_void_p()
        assert driver.cuMemAlloc_v2(ctypes.byref(self.address), SIZE) == 0
        assert driver.cuMemcpy(self.address, Ints(*[value] * COUNT), SIZE) == 0
        assert driver.cuCtxSynchronize() == 0
        self.__cuda_array_interface__ = {"version": 3, "shape": (COUNT,), "typestr": TYPE,
                                         "data": (self.address.value, False)}

    def values(self):
        ints = Ints()
        assert driver.cuMemcpy(ints, self.address, SIZE) == 0
        return set(ints)


context = ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0

world = MPI.COMM_WORLD
own, received, total = DeviceArray(world.rank + 1), DeviceArray(0), DeviceArray(0)
world.Sendrecv(own, 1 - world.rank, recvbuf=received)
world.Allreduce(own, total)
print(f"{world.rank} received={received.values()} total={total.values()}")
for array in own, received, total:
    assert driver.cuMemFree_v2(array.address) == 0
