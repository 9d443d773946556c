/* How the library finds the driver, what it says of it, and how it lets go of it. */
#include "tests/mpi/device/gpu.h"

#include <dlfcn.h>
#include <signal.h>

static bool is_loaded(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library;
}

static void use_the_device(void)
{
    const void *out = gpu_copy_of(ON_DEVICE, noise(rank), LARGE);
    void *in = gpu_zeros(ON_DEVICE, LARGE);
    const int lengths[] = {8, LARGE};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        MPI_Sendrecv(out, lengths[i], MPI_BYTE, next_rank(), 0, in, LARGE, MPI_BYTE,
                     previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(gpu_holds(in, noise(previous_rank()), lengths[i]));
    }
    gpu_free_all();
}

static void use_the_host(void)
{
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, next_rank(), 0, previous_rank(), 0, WORLD,
                         MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum_over(WORLD, value), size * (size - 1) / 2);
}

BARE_CASE(the_driver_starts_before_mpi)
{
    gpu_start();
    case_start_mpi();
    use_the_device();
    MPI_Finalize();
}

/* Each stage comes right after calls that may have made the library remember the one before. */
BARE_CASE(the_driver_starts_after_mpi)
{
    case_start_mpi();
    use_the_host();
    CHECK(!is_loaded(CUDA_LIBRARY));
    cuda_load();
    use_the_host();
    use_the_device();
    MPI_Finalize();
}

/* After so many, the library changes how it watches for the driver. */
static void make_many_calls(void *last)
{
    for (int i = 0; i < 5000; i++)
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, last, 1, MPI_INT, 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
}

BARE_CASE(the_driver_starts_after_plug_ins_have_come_and_gone)
{
    const char *name = "libanl.so.1"; /* of glibc, and used by nothing here */
    case_start_mpi();
    for (int round = 0; round < 2; round++) {
        void *plug_in = dlopen(name, RTLD_NOW);
        CHECK(plug_in);
        make_many_calls(&(int){0});
        dlclose(plug_in);
        CHECK(!is_loaded(name));
    }
    use_the_device();
    MPI_Finalize();
}

static MPIX_Stream stream;
static int last_received;

static void wait_for_a_thread(int signal_number)
{
    (void)signal_number;
    MPIX_Stream_enqueue_function(stream, make_many_calls, &last_received);
    MPIX_Stream_synchronize(stream);
}

/* See tests/cuda/plug_in.c. */
BARE_CASE(a_constructor_may_wait_for_a_thread_of_the_library)
{
    case_start_mpi();
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wait_for_a_thread}, NULL);
    CHECK(dlopen("plug_in.so", RTLD_NOW));
    CHECK(last_received > 0);
    MPIX_Stream_free(&stream);
    MPI_Finalize();
}

BARE_CASE(only_one_rank_has_the_driver)
{
    case_start_mpi();
    void *buffer = rank == 0 ? gpu_copy_of(ON_DEVICE, noise(0), LARGE) : case_allocate(LARGE, 1);
    MPI_Bcast(buffer, LARGE, MPI_BYTE, 0, WORLD);
    if (rank == 0)
        gpu_write(buffer, zeros(), LARGE);
    MPI_Bcast(buffer, LARGE, MPI_BYTE, size - 1, WORLD);
    if (rank == 0)
        CHECK(gpu_holds(buffer, noise(0), LARGE));
    else
        CHECK(!is_loaded(CUDA_LIBRARY));
    gpu_free_all();
    MPI_Finalize();
}

/* Many programs call cudaDeviceReset, which destroys the library's streams and mappings too. */
BARE_CASE(the_device_is_reset_between_messages_and_before_the_end)
{
    case_start_mpi();
    use_the_device();
    MPI_Barrier(WORLD);
    CUDA(cuDevicePrimaryCtxReset_v2(gpu_start()));
    cuda_use_device(rank);
    use_the_device();
    MPI_Barrier(WORLD);
    CUDA(cuDevicePrimaryCtxReset_v2(gpu_start()));
    MPI_Finalize();
}

static void check_support(bool is_expected)
{
    const char *key = "mpi_memory_alloc_kinds";
    MPI_Info info = info_with(key, "cuda:device,rocm,cuda:managed,level_zero,cuda");
    MPI_Session session;
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Comm comm = comm_of_set(session, "mpi://WORLD");
    CHECK(comm_has_hint(comm, key,
                        is_expected ? "mpi,system,cuda:device,cuda:managed,cuda" : "mpi,system"));
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);

    CHECK_EQUAL(MPIX_Query_cuda_support(), is_expected);
#ifdef VOLLEY_MPICH_ABI
    int is_supported;
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported);
    CHECK_EQUAL(is_supported, is_expected);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &is_supported);
    CHECK(!is_supported && !MPIX_Query_hip_support() && !MPIX_Query_ze_support());
#endif
#ifdef VOLLEY_OMPI_ABI
    CHECK(!MPIX_Query_rocm_support());
#endif
}

/* The program has not loaded the driver, as one that asks first has not. */
BARE_CASE(cuda_is_supported_where_there_is_a_driver)
{
    case_start_mpi();
    dlerror();
    check_support(strcmp(case_argument, "yes") == 0);
    CHECK(!dlerror());
    MPI_Finalize();
}
