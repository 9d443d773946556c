! Array sections of every shape, with datatypes that do not match their elements, in every kind of
! call.
module section_shapes
    use harness
    implicit none

    type :: particle
        double precision :: place
        integer :: label
    end type

contains

    ! Each count ends in another place of a row and a plane.
    subroutine every_count_in_three_dimensions()
        integer, asynchronous :: got(5, 6, 4)
        integer :: expected(5, 6, 4), count, i
        HANDLE(MPI_Request) :: request
        do count = 0, 27
            got = 0
            expected = 0
            expected(2:4, 6:1:-2, 4:2:-1) = reshape([(i, i = 1, count)], [3, 3, 3], pad=[0])
            call MPI_Irecv(got(2:4, 6:1:-2, 4:2:-1), count, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, &
                           request, ierror)
            call MPI_Send([(i, i = 1, 27)], count, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
            call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
            CHECK(all(got == expected))
        end do
    end subroutine

    subroutine components_without_a_pointer()
        type(particle), asynchronous :: got(4), sent(4)
        HANDLE(MPI_Request) :: requests(2)
        got = particle(0.5d0, 0)
        sent = particle(1.5d0, 0)
        sent%label = [1, 2, 3, 4]
        call MPI_Irecv(got(4:1:-1)%label, 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), &
                       ierror)
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
        call MPI_Isend(sent%label, 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), ierror)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got%label == [4, 3, 2, 1]) .and. all(got%place == 0.5d0))
    end subroutine

    subroutine datatypes_of_other_sizes()
        integer, asynchronous :: got(8)
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Datatype) :: types(3)
        integer :: counts(3), i
        types = [MPI_BYTE, MPI_2INTEGER, MPI_INTEGER8]
        counts = [16, 2, 2]
        do i = 1, 3
            got = 0
            call MPI_Irecv(got(8:1:-2), counts(i), types(i), peer, 0, MPI_COMM_WORLD, request, ierror)
            call MPI_Send([1, 2, 3, 4], counts(i), types(i), peer, 0, MPI_COMM_WORLD, ierror)
            call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
            CHECK(all(got == [0, 4, 0, 3, 0, 2, 0, 1]))
        end do
    end subroutine

    subroutine data_beyond_a_section()
        integer, asynchronous :: sent(8)
        HANDLE(MPI_Comm) :: comm
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Win) :: win
        call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
        call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)
        call MPI_Isend(sent(1:8:2), 5, MPI_INTEGER, 0, 0, comm, request, ierror)
        CHECK(class_of(ierror) == MPI_ERR_BUFFER)
        call MPI_Win_create(sent(1:8:2), 16_address, 4, MPI_INFO_NULL, comm, win, ierror)
        CHECK(class_of(ierror) == MPI_ERR_BUFFER)
        call MPI_Comm_free(comm, ierror)
    end subroutine

    subroutine persistent_reduction_in_place()
        integer, asynchronous :: values(5)
        HANDLE(MPI_Request) :: request
        integer :: round
        call MPI_Allreduce_init(MPI_IN_PLACE, values(5:1:-2), 3, MPI_INTEGER, MPI_SUM, &
                                MPI_COMM_WORLD, MPI_INFO_NULL, request, ierror)
        do round = 1, 2
            values = [1, 2, 3, 4, 5] * round
            call MPI_Start(request, ierror)
            call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
            CHECK(all(values == [2, 2, 6, 4, 10] * round))
        end do
        call MPI_Request_free(request, ierror)
    end subroutine

    ! The program may use what the counts and displacements leave out.
    subroutine rest_of_a_section_during_a_collective()
        integer, asynchronous :: got(6), mine, counts(2), displacements(2)
        HANDLE(MPI_Request) :: request
        got = 0
        mine = rank + 1
        counts = 1
        displacements = [2, 0]
        call MPI_Iallgatherv(mine, 1, MPI_INTEGER, got(1:6:2), counts, displacements, MPI_INTEGER, &
                             MPI_COMM_WORLD, request, ierror)
        got(3) = 7
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == [2, 0, 7, 0, 1, 0]))
    end subroutine

    ! A partition of three is a row and a half.
    subroutine partitions_of_a_section()
        integer, asynchronous :: grid(3, 3)
        HANDLE(MPI_Request) :: request
        integer :: i
        grid = 0
        if (rank == 0) then
            call MPI_Psend_init(grid(1:2, :), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 1, 0, &
                                MPI_COMM_WORLD, MPI_INFO_NULL, request, ierror)
            call MPI_Start(request, ierror)
            grid = reshape([(i, i = 1, 9)], [3, 3])
            call MPI_Pready_list(2, [1, 0], request, ierror)
        else
            call MPI_Precv_init(grid(2:3, 3:1:-1), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, &
                                MPI_COMM_WORLD, MPI_INFO_NULL, request, ierror)
            call MPI_Start(request, ierror)
        end if
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        call MPI_Request_free(request, ierror)
        CHECK(rank == 0 .or. all([grid] == [0, 7, 8, 0, 4, 5, 0, 1, 2]))
    end subroutine

    subroutine accumulate_between_sections()
        integer, asynchronous :: exposed(2), given(3), old(3)
        HANDLE(MPI_Win) :: win
        exposed = [10, 20]
        given = [1, 2, 3]
        old = 0
        call MPI_Win_create(exposed, 8_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
        call MPI_Win_fence(0, win, ierror)
        call MPI_Get_accumulate(given(3:1:-2), 2, MPI_INTEGER, old(1:3:2), 2, MPI_INTEGER, peer, &
                                0_address, 2, MPI_INTEGER, MPI_SUM, win, ierror)
        call MPI_Win_fence(0, win, ierror)
        CHECK(all(exposed == [13, 21]) .and. all(old == [10, 0, 20]))
        call MPI_Win_free(win, ierror)
    end subroutine

    ! In external32 the library has to know the type of each value.
    subroutine sections_in_a_file()
        integer, asynchronous :: written(8), got(4)
        integer(MPI_OFFSET_KIND) :: offset
        HANDLE(MPI_Datatype) :: pair
        HANDLE(MPI_File) :: file
        HANDLE(MPI_Request) :: request
        written = [1, 2, 3, 4, 5, 6, 7, 8] + 10 * rank
        got = 0
        call MPI_Type_contiguous(2, MPI_INTEGER, pair, ierror)
        call MPI_Type_commit(pair, ierror)
        call MPI_File_open(MPI_COMM_WORLD, 'sections', &
                           MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                           MPI_INFO_NULL, file, ierror)
        call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'external32', &
                               MPI_INFO_NULL, ierror)
        offset = 4 * rank
        call MPI_File_write_at_all_begin(file, offset, written(8:1:-2), 2, pair, ierror)
        call MPI_File_write_at_all_end(file, written(8:1:-2), MPI_STATUS_IGNORE, ierror)
        call MPI_File_iread_at(file, offset, got(4:1:-1), 4, MPI_INTEGER, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == written(2:8:2)))
        call MPI_File_close(file, ierror)
        call MPI_Type_free(pair, ierror)
    end subroutine

    subroutine packing_sections()
        integer :: values(5), packed(6)
        integer(address) :: position
        values = [1, 2, 3, 4, 5]
        position = 0
        call MPI_Pack_external('external32', values(1:5:2), 3, MPI_INTEGER, packed(1:6:2), &
                               12_address, position, ierror)
        position = 0
        call MPI_Unpack_external('external32', packed(1:6:2), 12_address, position, values(4:2:-1), &
                                 3, MPI_INTEGER, ierror)
        CHECK(all(values == [1, 5, 3, 1, 5]))
    end subroutine

    subroutine unallocated_where_not_significant()
        integer, allocatable, asynchronous :: got(:, :)
        HANDLE(MPI_Request) :: request
        allocate(got(4, 5))
        deallocate(got)
        if (rank == 0) allocate(got(1, 2))
        call MPI_Igather(rank, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, request, &
                         ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        if (rank == 0) then
            CHECK(all([got] == [0, 1]))
        end if
    end subroutine

    subroutine receive_into(whole, element, requests)
        integer, asynchronous :: whole(2, *), element(*)
        HANDLE(MPI_Request) :: requests(2)
        call MPI_Irecv(whole, 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
        call MPI_Irecv(element(2), 2, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), ierror)
    end subroutine

    subroutine assumed_size_and_first_element()
        integer, asynchronous :: got(7)
        HANDLE(MPI_Request) :: requests(2)
        got = 0
        call receive_into(got(1), got(5), requests)
        call MPI_Send([1, 2, 3, 4], 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
        call MPI_Send([6, 7], 2, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got == [1, 2, 3, 4, 0, 6, 7]))
    end subroutine

    ! They are more than a wrapper has room for on its stack.
    subroutine a_request_for_each_row()
        integer, parameter :: rows = 300
        integer, asynchronous :: sent(rows, 2), got(rows, 2)
        HANDLE(MPI_Request) :: requests(2 * rows)
        integer :: i
        sent = reshape([(i, i = 1, 2 * rows)], shape(sent))
        do i = 1, rows
            call MPI_Irecv(got(i, :), 2, MPI_INTEGER, peer, i, MPI_COMM_WORLD, requests(i), ierror)
            call MPI_Isend(sent(i, :), 2, MPI_INTEGER, peer, i, MPI_COMM_WORLD, requests(rows + i), &
                           ierror)
        end do
        call MPI_Waitall(2 * rows, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got == sent) .and. all(requests == MPI_REQUEST_NULL))
    end subroutine

#ifndef __flang__
    subroutine profiled_sections()
        type(particle), asynchronous :: sent(3)
        integer :: got(3)
        HANDLE(MPI_Request) :: request
        integer :: seen
        common /seen_by_profiler/ seen
        sent%label = [1, 2, 3]
        seen = 0
        call MPI_Issend(sent(3:1:-1)%label, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, request, ierror)
        call MPI_Recv(got, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(seen == 3 .and. all(got == [3, 2, 1]))
    end subroutine
#endif

    subroutine run_section_shapes()
        call run('every_count_in_three_dimensions', every_count_in_three_dimensions)
        call run('components_without_a_pointer', components_without_a_pointer)
        call run('datatypes_of_other_sizes', datatypes_of_other_sizes)
        call run('data_beyond_a_section', data_beyond_a_section)
        call run('persistent_reduction_in_place', persistent_reduction_in_place)
        call run('rest_of_a_section_during_a_collective', rest_of_a_section_during_a_collective)
        call run('partitions_of_a_section', partitions_of_a_section)
        call run('accumulate_between_sections', accumulate_between_sections)
        call run('sections_in_a_file', sections_in_a_file)
        call run('packing_sections', packing_sections)
        call run('unallocated_where_not_significant', unallocated_where_not_significant)
        call run('assumed_size_and_first_element', assumed_size_and_first_element)
        call run('a_request_for_each_row', a_request_for_each_row)
#ifndef __flang__
        call run('profiled_sections', profiled_sections)
#endif
    end subroutine
end module

! flang 19 cannot compile a procedure with a dummy argument of assumed rank.
#ifndef __flang__
#ifdef WITH_MPI_F08
subroutine MPI_Issend_f08ts(buf, count, datatype, dest, tag, comm, request, ierror)
    use mpi_f08, unused => MPI_Issend_f08ts
    integer, optional, intent(out) :: ierror
#else
subroutine MPI_Issend_fts(buf, count, datatype, dest, tag, comm, request, ierror)
    use mpi, unused => MPI_Issend_fts
    integer, intent(out) :: ierror
#endif
    type(*), asynchronous :: buf(..)
    integer, intent(in) :: count, dest, tag
    HANDLE(MPI_Datatype), intent(in) :: datatype
    HANDLE(MPI_Comm), intent(in) :: comm
    HANDLE(MPI_Request), intent(out) :: request
    integer :: seen
    common /seen_by_profiler/ seen
    seen = size(buf)
    call PMPI_Issend(buf, count, datatype, dest, tag, comm, request, ierror)
end subroutine
#endif
