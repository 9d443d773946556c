/* loader: opens whichever libcuda.so.1 the dynamic loader finds, for programs that have to run both
 * on the stand-in and on a real driver. */
#pragma once

#include "tests/cuda/api.h"

#define CUDA_LIBRARY "libcuda.so.1"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares NAME */
#define CUDA_POINTER(name, ...) CUresult (*name)(__VA_ARGS__);

extern struct cuda_calls {
    CUDA_CALLS(CUDA_POINTER)
} cuda;

/* Makes the call, and ends the process if it fails: CUDA(cuInit(0)). */
#define CUDA(call) cuda_check(cuda.call, #call, __FILE__, __LINE__)

void cuda_check(CUresult result, const char *call, const char *file, int line);

/* Fills in the calls, and does not initialise the driver. */
void cuda_load(void);

/* Loads and initialises the driver, and makes a device's primary context current. NUMBER is taken
 * modulo the count of devices. Returns the device. */
CUdevice cuda_use_device(int number);
