! What only the bindings of MPICH and Intel MPI have. Those of Open MPI get WITH_OPEN_MPI.
module extensions
    use harness
    implicit none

contains

#ifndef WITH_OPEN_MPI
    subroutine unsupported_extension()
        HANDLE(MPI_Comm) :: comm
        character(MPI_MAX_ERROR_STRING) :: text
        integer :: code, length
        call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
        call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)
        call MPIX_Comm_revoke(comm, code)
        call MPI_Error_string(code, text, length, ierror)
        CHECK(class_of(code) == MPI_ERR_UNSUPPORTED_OPERATION)
        CHECK(index(text, 'MPIX_Comm_revoke: ') == 1)
        call MPI_Comm_free(comm, ierror)
    end subroutine
#endif

#ifdef WITH_INTEL
    subroutine add(in, inout, count, datatype)
        type(c_ptr) :: in, inout
        integer :: count, datatype
        integer, pointer :: left(:), right(:)
        call c_f_pointer(in, left, [count])
        call c_f_pointer(inout, right, [count])
        right = left + right
    end subroutine

    ! Calls what Intel's mpi_f08 would, whose module only its own compiler can read.
    subroutine operation_of_intel()
        integer :: op, total(1)
        call MPI_Op_create_f08(add, .true., op, ierror)
        call MPI_Allreduce([rank + 1], total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        CHECK(total(1) == 3)
        call MPI_Op_free(op, ierror)
    end subroutine
#endif

    subroutine run_extensions()
#ifndef WITH_OPEN_MPI
        call run('unsupported_extension', unsupported_extension)
#endif
#ifdef WITH_INTEL
        call run('operation_of_intel', operation_of_intel)
#endif
    end subroutine
end module
