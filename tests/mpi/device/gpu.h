/* gpu: buffers from the CUDA driver, which may be a real one or the stand-in of tests/cuda. The
 * cases of this folder make programs of their own, since all others run without a driver. */
#pragma once

#include "tests/cuda/loader.h"
#include "tests/mpi/queries.h"

enum place {
    ON_HOST,
    ON_DEVICE,
    MANAGED,
    PINNED,
    PLACE_COUNT
};

enum {
    LARGE = (1 << 20) + 5,
    /* Goes round any pipeline of pinned pieces more than once. */
    LARGEST = (17 << 20) + 3,
};

/* Loads the driver at the first call, and gives each rank a device in turn. Returns it. */
CUdevice gpu_start(void);

/* A buffer that holds CONTENTS. Starts the driver. */
void *gpu_copy_of(enum place place, const void *contents, size_t length);
void *gpu_zeros(enum place place, size_t length);

void gpu_free(void *buffer);
void gpu_free_all(void);

/* These take a buffer in any place. Neither waits for a stream of the library's, so a copy that it
 * has left unfinished shows. */
void gpu_write(void *buffer, const void *contents, size_t length);
bool gpu_holds(const void *buffer, const void *expected, size_t length);

/* LARGEST bytes that follow from SEED, which is below 65,536, and as many zeros. */
const unsigned char *noise(int seed);
const unsigned char *zeros(void);

/* COUNT ints from FIRST on, with STEP between them. Freed when the case ends. */
int *ints_from(int first, int step, int count);
