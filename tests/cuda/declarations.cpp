/* Compiles only if the library's and the tests' declarations agree with NVIDIA's cuda.h.
 * check-declarations gives it LIBRARY_CONSTANTS. It is in C++, whose namespaces keep the three
 * apart and whose templates can compare parameters. */
#include <stddef.h>
#include <stdint.h>
#include <type_traits>

#define DECLARE(name, ...) int name(__VA_ARGS__);

namespace library
{
#include "mpi/device/cuda_driver.h"
CUDA_DRIVER_CALLS(DECLARE)
} // namespace library

namespace tests
{
#include "tests/cuda/api.h"
CUDA_CALLS(DECLARE)
} // namespace tests

#include <cuda.h>

/* 0 for void, a function or an opaque struct. */
template <typename T, typename = void> constexpr size_t size_of = 0;
template <typename T>
constexpr size_t size_of<T, std::enable_if_t<std::is_object_v<T> && sizeof(T) != 0>> = sizeof(T);

template <typename A, typename B>
constexpr bool alike = size_of<A> == size_of<B> &&std::is_pointer_v<A> == std::is_pointer_v<B>;
template <typename A, typename B> constexpr bool alike<A *, B *> = alike<A, B>;

template <typename... Ours, typename... Theirs>
constexpr bool calls_agree(int (*)(Ours...), CUresult (*)(Theirs...))
{
    return (alike<Ours, Theirs> && ...);
}

/* For an outdated name, cuda.h's macro leads to one that we have not declared. */
#define CHECK_LIBRARY_CALL(name, ...) static_assert(calls_agree(library::name, ::name), #name);
#define CHECK_TESTS_CALL(name, ...) static_assert(calls_agree(tests::name, ::name), #name);
#define CHECK_CONSTANT(name, value) static_assert((name) == (value), #name);

CUDA_DRIVER_CALLS(CHECK_LIBRARY_CALL)
CUDA_CALLS(CHECK_TESTS_CALL)
LIBRARY_CONSTANTS(CHECK_CONSTANT)
CUDA_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(theirs, in_library, in_tests)                                                  \
    static_assert(offsetof(CUDA_MEMCPY2D, theirs) == offsetof(library::cuda_copy_2d, in_library)); \
    static_assert(offsetof(CUDA_MEMCPY2D, theirs) == offsetof(tests::CUDA_MEMCPY2D, in_tests))

CHECK_FIELD(srcMemoryType, from.memory_type, from.type);
CHECK_FIELD(srcDevice, from.address, from.device);
CHECK_FIELD(srcPitch, from.pitch, from.pitch);
CHECK_FIELD(dstMemoryType, to.memory_type, to.type);
CHECK_FIELD(dstDevice, to.address, to.device);
CHECK_FIELD(dstPitch, to.pitch, to.pitch);
CHECK_FIELD(WidthInBytes, width, width);
CHECK_FIELD(Height, height, height);
