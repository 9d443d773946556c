! Attributes, within Fortran and between it and C.
module attributes
    use harness
    implicit none

    integer(address), parameter :: wide = 2_address**40 + 5
    integer(address) :: last_deleted

    interface
        integer(c_intptr_t) function c_get_address_sized(comm, keyval) bind(C)
            import
            integer(c_int), value :: comm, keyval
        end function
        integer(c_int) function c_get_int(comm, keyval) bind(C)
            import
            integer(c_int), value :: comm, keyval
        end function
        integer(c_intptr_t) function c_get_pointer(comm, keyval) bind(C)
            import
            integer(c_int), value :: comm, keyval
        end function
        integer(c_intptr_t) function c_set_pointer(comm, keyval) bind(C)
            import
            integer(c_int), value :: comm, keyval
        end function
        integer(c_int) function c_create_keyval() bind(C)
            import
        end function
        integer(c_intptr_t) function c_last_deleted() bind(C)
            import
        end function
    end interface

contains

    subroutine add_state(comm, keyval, state, original, copy, flag, code)
        HANDLE(MPI_Comm) :: comm
        integer :: keyval, code
        integer(address) :: state, original, copy
        logical :: flag
        CHECK(comm == MPI_COMM_SELF .and. keyval /= MPI_KEYVAL_INVALID)
        copy = original + state
        flag = .true.
        code = MPI_SUCCESS
    end subroutine

    subroutine note_deletion(comm, keyval, value, state, code)
        HANDLE(MPI_Comm) :: comm
        integer :: keyval, code
        integer(address) :: value, state
        CHECK(comm /= MPI_COMM_NULL .and. keyval /= MPI_KEYVAL_INVALID .and. state == wide)
        last_deleted = value
        code = MPI_SUCCESS
    end subroutine

    integer(address) function value_of(comm, keyval)
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(in) :: keyval
        logical :: found
        call MPI_Comm_get_attr(comm, keyval, value_of, found, ierror)
        if (.not. found) value_of = -1
    end function

    subroutine predefined_attributes()
        HANDLE(MPI_Win) :: win
        integer, asynchronous :: memory(6)
        integer(address) :: value, base
        logical :: found
        CHECK(value_of(MPI_COMM_WORLD, MPI_TAG_UB) == huge(0))
        CHECK(value_of(MPI_COMM_WORLD, MPI_IO) == MPI_ANY_SOURCE)
        call MPI_Get_address(memory, base, ierror)
        call MPI_Win_create(memory, 24_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
        call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
        CHECK(found .and. value == base)
        call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
        CHECK(found .and. value == 24)
        call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
        CHECK(found .and. value == 4)
        call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
        CHECK(found .and. value == MPI_WIN_FLAVOR_CREATE)
        call MPI_Win_free(win, ierror)
    end subroutine

    subroutine keyval_callbacks()
        HANDLE(MPI_Comm) :: copy
        integer :: keyval
        integer(address), save :: state = wide
        call MPI_Comm_create_keyval(add_state, note_deletion, keyval, state, ierror)
        call MPI_Comm_set_attr(MPI_COMM_SELF, keyval, 1_address, ierror)
        call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
        CHECK(value_of(copy, keyval) == wide + 1)
        CHECK(c_get_address_sized(AS_INTEGER(copy), keyval) == wide + 1)
        call MPI_Comm_free(copy, ierror)
        CHECK(last_deleted == wide + 1)
        call MPI_Comm_delete_attr(MPI_COMM_SELF, keyval, ierror)
        CHECK(last_deleted == 1 .and. value_of(MPI_COMM_SELF, keyval) == -1)
        call MPI_Comm_free_keyval(keyval, ierror)
        CHECK(keyval == MPI_KEYVAL_INVALID)
    end subroutine

    subroutine predefined_callbacks()
        HANDLE(MPI_Datatype) :: first, second
        integer :: kept, dropped
        integer(address) :: value
        logical :: found
        call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, kept, 0_address, &
                                    ierror)
        call MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, dropped, &
                                    0_address, ierror)
        call MPI_Type_dup(MPI_REAL, first, ierror)
        call MPI_Type_set_attr(first, kept, -wide, ierror)
        call MPI_Type_set_attr(first, dropped, wide, ierror)
        call MPI_Type_dup(first, second, ierror)
        call MPI_Type_get_attr(second, kept, value, found, ierror)
        CHECK(found .and. value == -wide)
        call MPI_Type_get_attr(second, dropped, value, found, ierror)
        CHECK(.not. found)
        call MPI_Type_free(first, ierror)
        call MPI_Type_free(second, ierror)
        call MPI_Type_free_keyval(kept, ierror)
        call MPI_Type_free_keyval(dropped, ierror)
    end subroutine

    ! C's callbacks see a pointer to the integer, and a copy outlives its original.
    subroutine integer_under_a_keyval_of_c()
        HANDLE(MPI_Comm) :: first, second
        integer :: keyval
        keyval = c_create_keyval()
        call MPI_Comm_dup(MPI_COMM_SELF, first, ierror)
        call MPI_Comm_set_attr(first, keyval, wide, ierror)
        call MPI_Comm_dup(first, second, ierror)
        call MPI_Comm_set_attr(first, keyval, 7_address, ierror)
        CHECK(c_last_deleted() == wide)
        call MPI_Comm_free(first, ierror)
        CHECK(c_last_deleted() == 7 .and. value_of(second, keyval) == wide)
        CHECK(c_get_address_sized(AS_INTEGER(second), keyval) == wide)
        call MPI_Comm_free(second, ierror)
        call MPI_Comm_free_keyval(keyval, ierror)
    end subroutine

    subroutine pointer_under_a_keyval_of_fortran()
        HANDLE(MPI_Comm) :: first, second
        integer :: keyval
        integer(address) :: pointer
        call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_address, &
                                    ierror)
        call MPI_Comm_dup(MPI_COMM_SELF, first, ierror)
        pointer = c_set_pointer(AS_INTEGER(first), keyval)
        call MPI_Comm_dup(first, second, ierror)
        CHECK(value_of(first, keyval) == pointer .and. value_of(second, keyval) == pointer)
        CHECK(c_get_pointer(AS_INTEGER(second), keyval) == pointer)
        call MPI_Comm_free(first, ierror)
        call MPI_Comm_free(second, ierror)
        call MPI_Comm_free_keyval(keyval, ierror)
    end subroutine

#ifndef WITH_MPI_F08
    subroutine subtract_state(comm, keyval, state, original, copy, flag, code)
        integer :: comm, keyval, state, original, copy, code
        logical :: flag
        CHECK(comm == MPI_COMM_SELF .and. keyval /= MPI_KEYVAL_INVALID)
        copy = original - state
        flag = .true.
        code = MPI_SUCCESS
    end subroutine

    subroutine attributes_of_mpi_1()
        integer :: keyval, copy, value
        integer, save :: state = 10
        logical :: found
        call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
        CHECK(found .and. value == huge(0))
        call MPI_Keyval_create(subtract_state, MPI_NULL_DELETE_FN, keyval, state, ierror)
        call MPI_Attr_put(MPI_COMM_SELF, keyval, -3, ierror)
        CHECK(value_of(MPI_COMM_SELF, keyval) == -3 .and. c_get_int(MPI_COMM_SELF, keyval) == -3)
        call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
        call MPI_Attr_get(copy, keyval, value, found, ierror)
        CHECK(found .and. value == -13)
        call MPI_Comm_free(copy, ierror)
        call MPI_Attr_delete(MPI_COMM_SELF, keyval, ierror)
        call MPI_Keyval_free(keyval, ierror)
    end subroutine
#endif

    subroutine run_attributes()
        call run('predefined_attributes', predefined_attributes)
        call run('keyval_callbacks', keyval_callbacks)
        call run('predefined_callbacks', predefined_callbacks)
        call run('integer_under_a_keyval_of_c', integer_under_a_keyval_of_c)
        call run('pointer_under_a_keyval_of_fortran', pointer_under_a_keyval_of_fortran)
#ifndef WITH_MPI_F08
        call run('attributes_of_mpi_1', attributes_of_mpi_1)
#endif
    end subroutine
end module
