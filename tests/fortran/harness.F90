! What every case uses: MPI through the chosen interface, and CHECK. A program runs on two ranks,
! and prints the name of each case before it starts it.
module harness
    use, intrinsic :: iso_c_binding
#if defined(WITH_MPI_F08)
    use mpi_f08
#elif defined(WITH_MPI)
    use mpi
#endif
    implicit none
#ifdef WITH_MPIFH
    include 'mpif.h'
#endif
    integer, parameter :: address = MPI_ADDRESS_KIND
    integer :: rank, peer, ierror
    character(64), private :: current_case

contains

    subroutine start()
        call MPI_Init(ierror)
        call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
        peer = 1 - rank
    end subroutine

    subroutine run(name, body)
        character(*), intent(in) :: name
        interface
            subroutine body()
            end subroutine
        end interface
        current_case = name
        if (rank == 0) print '(a)', name
        call body()
    end subroutine

    subroutine check_line(condition, line)
        logical, intent(in) :: condition
        integer, intent(in) :: line
        if (condition) return
        print '(a, i0, 3a, i0)', 'rank ', rank, ' fails ', trim(current_case), ' at line ', line
        call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end subroutine

    integer function class_of(code)
        integer, intent(in) :: code
        integer :: ignored
        call MPI_Error_class(code, class_of, ignored)
    end function
end module
