! Each rank sums 12 bytes with all others, three times. MODULE is the binding, or else mpif.h.
program profiled
#ifdef MODULE
    use MODULE
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: step, ierror, mine(3), total(3)

    mine = 1
    call MPI_Init(ierror)
    do step = 1, 3
        call MPI_Allreduce(mine, total, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    end do
    call MPI_Pcontrol(0)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Finalize(ierror)
end program
