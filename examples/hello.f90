! Each rank says where it runs, and rank 0 adds up a number from all of them.
program hello
    use mpi_f08
    implicit none
    integer :: rank, ranks, length, total
    character(len=MPI_MAX_PROCESSOR_NAME) :: host

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)

    call MPI_Get_processor_name(host, length)
    print '(a, i0, a, i0, 2a)', 'Hello from rank ', rank, ' of ', ranks, ' on ', trim(host)

    call MPI_Reduce(rank, total, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD)
    if (rank == 0) print '(a, i0)', 'The ranks add up to ', total

    call MPI_Finalize()
end program
