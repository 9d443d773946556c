! Lets one source serve mpif.h, the module mpi and mpi_f08. The compiler is given WITH_MPIFH,
! WITH_MPI or WITH_MPI_F08.
#ifdef WITH_MPI_F08
#define HANDLE(name) type(name)
#define AS_INTEGER(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, name) status%name
#define FIELD_AT(statuses, index, name) statuses(index)%name
#else
#define HANDLE(name) integer
#define AS_INTEGER(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, name) status(name)
#define FIELD_AT(statuses, index, name) statuses(name, index)
#endif

#define CHECK(condition) call check_line(condition, __LINE__)
