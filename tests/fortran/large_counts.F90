! The overloads of mpi_f08 whose counts have 64 bits. These calls also leave out ierror.
module large_counts
    use harness
    implicit none

    integer, parameter :: large = MPI_COUNT_KIND
    integer(large), parameter :: many = 2_large**32 + 3
    integer(large) :: count_seen

contains

    subroutine large_datatypes()
        type(MPI_Datatype) :: long
        type(MPI_Status) :: status
        integer(large) :: size, count
        integer :: narrow
        call MPI_Type_contiguous(many, MPI_INTEGER, long)
        call MPI_Type_size(long, size)
        call MPI_Type_size(long, narrow)
        CHECK(size == 4 * many .and. narrow == MPI_UNDEFINED)
        call MPI_Type_free(long)
        call MPI_Status_set_elements(status, MPI_BYTE, many)
        call MPI_Get_count(status, MPI_BYTE, count)
        CHECK(count == many)
    end subroutine

    subroutine large_arrays_of_counts()
        integer :: got(4)
        got = 0
        call MPI_Allgatherv([7, 8], 1_large + rank, MPI_INTEGER, got, [1_large, 2_large], &
                            [3_address, 0_address], MPI_INTEGER, MPI_COMM_WORLD)
        CHECK(all(got == [7, 8, 0, 7]))
    end subroutine

    subroutine note_count(in, inout, count, datatype)
        type(c_ptr), value :: in, inout
        integer(large) :: count
        type(MPI_Datatype) :: datatype
        CHECK(.not. c_associated(in, inout) .and. datatype == MPI_BYTE)
        count_seen = count
    end subroutine

    ! The operation reads no data, so none has to be there.
    subroutine large_operation()
        type(MPI_Op) :: op
        integer :: in(1), inout(1)
        call MPI_Op_create_c(note_count, .true., op)
        call MPI_Reduce_local(in, inout, many, MPI_BYTE, op)
        CHECK(count_seen == many)
        call MPI_Op_free(op)
    end subroutine

    subroutine run_large_counts()
        call run('large_datatypes', large_datatypes)
        call run('large_arrays_of_counts', large_arrays_of_counts)
        call run('large_operation', large_operation)
    end subroutine
end module
