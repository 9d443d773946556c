! The library calls Fortran: operations, error handlers, generalized requests and data
! representations.
module callbacks
    use harness
    implicit none

    integer :: culprit, handled_code, cancellations
    logical :: was_complete

contains

    ! Writes the two as the digits of one number, which shows their order.
#ifdef WITH_MPI_F08
    subroutine join(in, inout, count, datatype)
        type(c_ptr), value :: in, inout
        integer :: count
        type(MPI_Datatype) :: datatype
        integer, pointer :: left(:), right(:)
        call c_f_pointer(in, left, [count])
        call c_f_pointer(inout, right, [count])
#else
    subroutine join(left, right, count, datatype)
        integer :: count, datatype
        integer :: left(count), right(count)
#endif
        CHECK(datatype == MPI_INTEGER)
        right = 10 * left + right
    end subroutine

    subroutine operation()
        HANDLE(MPI_Op) :: op
        integer :: joined(2)
        logical :: commutes
        call MPI_Op_create(join, .false., op, ierror)
        call MPI_Op_commutative(op, commutes, ierror)
        call MPI_Allreduce([1, 5] + rank, joined, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        CHECK(all(joined == [12, 56]) .and. .not. commutes)
        call MPI_Op_free(op, ierror)
        CHECK(op == MPI_OP_NULL)
    end subroutine

    subroutine note_comm_error(comm, code)
        HANDLE(MPI_Comm) :: comm
        integer :: code
        culprit = AS_INTEGER(comm)
        handled_code = code
    end subroutine

    subroutine note_file_error(file, code)
        HANDLE(MPI_File) :: file
        integer :: code
        culprit = AS_INTEGER(file)
        handled_code = code
    end subroutine

    subroutine error_handlers()
        HANDLE(MPI_Errhandler) :: handler
        HANDLE(MPI_Comm) :: comm
        HANDLE(MPI_File) :: file
        integer :: code
        call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
        call MPI_Comm_create_errhandler(note_comm_error, handler, ierror)
        call MPI_Comm_set_errhandler(comm, handler, ierror)
        call MPI_Errhandler_free(handler, ierror)
        call MPI_Send([0], 1, MPI_INTEGER, 2, 0, comm, code)
        CHECK(culprit == AS_INTEGER(comm) .and. handled_code == code)
        CHECK(class_of(code) == MPI_ERR_RANK)
        call MPI_Comm_free(comm, ierror)

        call open_scratch_file(file)
        call MPI_File_create_errhandler(note_file_error, handler, ierror)
        call MPI_File_set_errhandler(file, handler, ierror)
        call MPI_Errhandler_free(handler, ierror)
        call MPI_File_call_errhandler(file, MPI_ERR_IO, ierror)
        CHECK(culprit == AS_INTEGER(file) .and. handled_code == MPI_ERR_IO)
        call MPI_File_close(file, ierror)
        CHECK(file == MPI_FILE_NULL)
    end subroutine

    subroutine open_scratch_file(file)
        HANDLE(MPI_File), intent(out) :: file
        integer, parameter :: mode = MPI_MODE_RDWR + MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE
        call MPI_File_open(MPI_COMM_SELF, 'scratch' // achar(iachar('0') + rank), mode, &
                           MPI_INFO_NULL, file, ierror)
        CHECK(ierror == MPI_SUCCESS)
    end subroutine

    subroutine query(state, status, code)
        integer(address) :: state
        STATUS(status)
        integer :: code
        FIELD(status, MPI_TAG) = int(state)
        call MPI_Status_set_elements(status, MPI_INTEGER, 3, code)
    end subroutine

    subroutine release(state, code)
        integer(address) :: state
        integer :: code
        state = -state
        code = MPI_SUCCESS
    end subroutine

    subroutine cancel(state, complete, code)
        integer(address) :: state
        logical :: complete
        integer :: code
        CHECK(state == 42)
        cancellations = cancellations + 1
        was_complete = complete
        code = MPI_SUCCESS
    end subroutine

    subroutine generalized_request()
        HANDLE(MPI_Request) :: request
        STATUS(status)
        integer(address), volatile :: state
        integer :: count
        state = 42
        cancellations = 0
        call MPI_Grequest_start(query, release, cancel, state, request, ierror)
        call MPI_Cancel(request, ierror)
        CHECK(cancellations == 1 .and. .not. was_complete)
        call MPI_Grequest_complete(request, ierror)
        call MPI_Cancel(request, ierror)
        CHECK(cancellations == 2 .and. was_complete)
        call MPI_Wait(request, status, ierror)
        call MPI_Get_count(status, MPI_INTEGER, count, ierror)
        CHECK(FIELD(status, MPI_TAG) == 42 .and. count == 3 .and. state == -42)
    end subroutine

! MPICH's bindings hand these callbacks to the library as if they were C's.
#ifndef WITH_THEIR_BINDINGS
#ifdef WITH_MPI_F08
    subroutine write_with_state(memory, datatype, count, file, position, state, code)
        type(c_ptr), value :: memory, file
        integer, pointer :: numbers(:), stored(:)
#else
    subroutine write_with_state(numbers, datatype, count, stored, position, state, code)
        integer :: numbers(*), stored(*)
#endif
        HANDLE(MPI_Datatype) :: datatype
        integer :: count, code
        integer(MPI_OFFSET_KIND) :: position
        integer(address) :: state
#ifdef WITH_MPI_F08
        call c_f_pointer(memory, numbers, [position + count])
        call c_f_pointer(file, stored, [count])
#endif
        CHECK(datatype == MPI_INTEGER)
        stored(:count) = numbers(position + 1:position + count) + int(state)
        code = MPI_SUCCESS
    end subroutine

    subroutine extent_in_file(datatype, extent, state, code)
        HANDLE(MPI_Datatype) :: datatype
        integer(address) :: extent, state
        integer :: code
        CHECK(datatype == MPI_INTEGER .and. state == 100)
        extent = 4
        code = MPI_SUCCESS
    end subroutine

    subroutine data_representation()
        HANDLE(MPI_File) :: file
        integer(MPI_OFFSET_KIND), parameter :: origin = 0
        integer :: got(3)
        call MPI_Register_datarep('shifted ', MPI_CONVERSION_FN_NULL, write_with_state, &
                                  extent_in_file, 100_address, ierror)
        call open_scratch_file(file)
        call MPI_File_set_view(file, origin, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL, &
                               ierror)
        call MPI_File_write_at(file, origin, [1, 2, 3], 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        call MPI_File_read_at(file, origin, got, 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == [101, 102, 103]))
        call MPI_File_close(file, ierror)
    end subroutine
#endif

    subroutine run_callbacks()
        call run('operation', operation)
        call run('error_handlers', error_handlers)
        call run('generalized_request', generalized_request)
#ifndef WITH_THEIR_BINDINGS
        call run('data_representation', data_representation)
#endif
    end subroutine
end module
