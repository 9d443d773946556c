! A profiler written in Fortran takes the place of a procedure, under the standard's specific name.
module profiling
    use harness
    implicit none

    integer :: barriers = 0

contains

    subroutine interception()
        integer :: before
        before = barriers
        ierror = -1
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
        CHECK(barriers == before + 1 .and. ierror == MPI_SUCCESS)
    end subroutine

    subroutine run_profiling()
        call run('interception', interception)
    end subroutine
end module

#ifdef WITH_MPI_F08
subroutine MPI_Barrier_f08(comm, ierror)
    use mpi_f08, only: MPI_Comm, PMPI_Barrier
    use profiling, only: barriers
    type(MPI_Comm), intent(in) :: comm
    integer, optional, intent(out) :: ierror
#else
subroutine MPI_Barrier(comm, ierror)
    use profiling, only: barriers
    integer, intent(in) :: comm
    integer, intent(out) :: ierror
#endif
    barriers = barriers + 1
    call PMPI_Barrier(comm, ierror)
end subroutine
