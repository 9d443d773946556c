! All the cases as one unit, since the compiler is slow to start and to read modules.
! WITH_THEIR_BINDINGS says that the wrapper and the Fortran library are another MPI's.
#include "interface.inc"
#include "harness.F90"
#include "arguments.F90"
#include "attributes.F90"
#include "callbacks.F90"
#include "profiling.F90"

#if defined(WITH_THEIR_BINDINGS)
#include "extensions.F90"
#elif defined(WITH_MPI)
#include "sections.F90"
#include "section_shapes.F90"
#elif defined(WITH_MPI_F08)
#include "sections.F90"
#include "section_shapes.F90"
#include "large_counts.F90"
#endif

program cases
    use arguments
    use attributes
    use callbacks
    use profiling
#if defined(WITH_THEIR_BINDINGS)
    use extensions
#elif defined(WITH_MPI)
    use sections
    use section_shapes
#elif defined(WITH_MPI_F08)
    use sections
    use section_shapes
    use large_counts
#endif
    implicit none
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
    integer :: length

    call start()
    call run_arguments()
    call run_attributes()
    call run_callbacks()
    call run_profiling()
#if defined(WITH_THEIR_BINDINGS)
    call run_extensions()
#elif defined(WITH_MPI)
    call run_sections()
    call run_section_shapes()
#elif defined(WITH_MPI_F08)
    call run_sections()
    call run_section_shapes()
    call run_large_counts()
#endif
    call MPI_Get_library_version(version, length, ierror)
    if (rank == 0) print '(2a)', 'passed on ', version(:index(version, ' ') - 1)
    call MPI_Finalize(ierror)
end program
