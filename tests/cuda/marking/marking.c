#include "tests/cuda/marking/marking.h"

#include "tests/cuda/stand_in/driver.h"

void *marked(const void *buffer)
{
    if (buffer == MPI_BOTTOM || buffer == MPI_IN_PLACE)
        return (void *)buffer;
    return pointer_to((uintptr_t)buffer | DEVICE_MARK);
}

/* No thread has the context as its current one, so the library has to push it. */
__attribute__((constructor)) static void start_driver(void)
{
    CUcontext context;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
}
