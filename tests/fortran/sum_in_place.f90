! A plug-in, such as f2py makes.
integer function sum_in_place() bind(c)
    use mpi
    integer :: total, ierror
    total = 5
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    sum_in_place = total
end function
