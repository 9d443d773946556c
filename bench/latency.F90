! latency.c in Fortran. It uses the module that MODULE names, or else mpif.h.
program latency
#ifdef MODULE
    use MODULE
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer, parameter :: batches = 40, round_trips = 2000
    integer :: rank, batch, i, ierror
    double precision :: message(1) = 0, best = 1d9, began

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    do batch = 1, batches
        began = MPI_Wtime()
        do i = 1, round_trips
            if (rank == 0) &
                call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, ierror)
            call MPI_Recv(message, 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, &
                          MPI_STATUS_IGNORE, ierror)
            if (rank == 1) &
                call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, ierror)
        end do
        best = min(best, MPI_Wtime() - began)
    end do
    if (rank == 0) print *, best * 1d6 / (2 * round_trips)
    call MPI_Finalize(ierror)
end program
