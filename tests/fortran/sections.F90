! What only a module allows: array sections in calls that outlast them, and keyword arguments.
module sections
    use harness
    implicit none

    type point
        real :: weight
        integer :: label
        double precision :: place
    end type

contains

    ! Fortran's own assignment says what the result should be.
    subroutine strided_in_nonblocking_calls()
        integer, asynchronous :: sent(20, 3), got(9, 12)
        integer :: expected(9, 12), i
        HANDLE(MPI_Request) :: requests(2)
        CHECK(MPI_SUBARRAYS_SUPPORTED)
        sent = reshape([(i, i = 1, 60)], shape(sent))
        got = 0
        expected = 0
        expected(9:1:-2, 2:12:2) = reshape(sent(1:20:2, :), [5, 6])
        call MPI_Irecv(got(9:1:-2, 2:12:2), 30, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), &
                       ierror)
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
        call MPI_Isend(sent(1:20:2, :), 30, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), &
                       ierror)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got == expected))
    end subroutine

    subroutine part_of_a_section()
        integer, asynchronous :: got(4, 4)
        integer :: expected(4, 4), count
        HANDLE(MPI_Request) :: request
        STATUS(status)
        got = 0
        expected = 0
        expected(1:3, 2) = [1, 2, 3]
        expected(1:2, 3) = [4, 5]
        call MPI_Irecv(got(1:3, 2:4), 7, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, request, ierror)
        call MPI_Send([1, 2, 3, 4, 5], 5, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
        call MPI_Wait(request, status, ierror)
        call MPI_Get_count(status, MPI_INTEGER, count, ierror)
        CHECK(all(got == expected) .and. count == 5)
    end subroutine

    ! The datatype applies to the section as if that were contiguous.
    subroutine derived_type_on_a_section()
        integer, asynchronous :: got(12)
        HANDLE(MPI_Datatype) :: every_other
        HANDLE(MPI_Request) :: request
        got = 0
        call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other, ierror)
        call MPI_Type_commit(every_other, ierror)
        call MPI_Irecv(got(1:12:2), 1, every_other, peer, 0, MPI_COMM_WORLD, request, ierror)
        call MPI_Type_free(every_other, ierror)
        call MPI_Send([1, 2, 3], 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == [1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]))
    end subroutine

    subroutine component_of_an_array()
        type(point), asynchronous, target :: points(4)
        integer, pointer, asynchronous :: labels(:)
        HANDLE(MPI_Request) :: request
        points = point(1.5, 0, 2.5d0)
        if (rank == 0) points%label = [5, 6, 7, 8]
        labels => points%label
        call MPI_Ibcast(labels, 4, MPI_INTEGER, 0, MPI_COMM_WORLD, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(points%label == [5, 6, 7, 8]) .and. all(points%weight == 1.5))
    end subroutine

    subroutine sections_in_collectives()
        integer, asynchronous :: sent(6), got(8)
        HANDLE(MPI_Request) :: request
        sent = [1, 2, 3, 4, 5, 6] + 10 * rank
        got = 0
        call MPI_Iallreduce(sent(1:6:2), got(8:4:-2), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                            request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == [0, 0, 0, 20, 0, 16, 0, 12]))
        got = 0
        call MPI_Iallgather(sent(1:4:3), 2, MPI_INTEGER, got(1:8:2), 2, MPI_INTEGER, &
                            MPI_COMM_WORLD, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(got == [1, 0, 4, 0, 11, 0, 14, 0]))
        got = 0
        call MPI_Alltoall(sent(2:6:4), 1, MPI_INTEGER, got(1:8:7), 1, MPI_INTEGER, MPI_COMM_WORLD, &
                          ierror)
        CHECK(all(got == [2 + 4 * rank, 0, 0, 0, 0, 0, 0, 12 + 4 * rank]))
    end subroutine

    ! Each start reads the section anew.
    subroutine section_in_a_persistent_request()
        integer, asynchronous :: sent(5), got(5)
        HANDLE(MPI_Request) :: requests(2)
        integer :: round
        got = 0
        call MPI_Recv_init(got(2:4:2), 2, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
        call MPI_Send_init(sent(5:1:-4), 2, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), &
                           ierror)
        do round = 1, 2
            sent = [1, 2, 3, 4, 5] * round
            call MPI_Startall(2, requests, ierror)
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
            CHECK(all(got == [0, 5, 0, 1, 0] * round))
        end do
        call MPI_Request_free(requests(1), ierror)
        call MPI_Request_free(requests(2), ierror)
    end subroutine

    subroutine section_in_one_sided_calls()
        integer, asynchronous :: exposed(3), got(6)
        HANDLE(MPI_Win) :: win
        exposed = [1, 2, 3] + 10 * rank
        got = 0
        call MPI_Win_create(exposed, 12_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
        call MPI_Win_fence(0, win, ierror)
        call MPI_Get(got(2:6:2), 3, MPI_INTEGER, peer, 0_address, 3, MPI_INTEGER, win, ierror)
        call MPI_Win_fence(0, win, ierror)
        CHECK(all(got(2:6:2) == [1, 2, 3] + 10 * peer) .and. all(got(1:5:2) == 0))
        call MPI_Win_free(win, ierror)
    end subroutine

    subroutine keywords()
        integer :: total, size
        HANDLE(MPI_Comm) :: alone
        call MPI_Allreduce(comm=MPI_COMM_WORLD, op=MPI_SUM, datatype=MPI_INTEGER, count=1, &
                           recvbuf=total, sendbuf=rank + 1, ierror=ierror)
        CHECK(total == 3)
        call MPI_Comm_split(newcomm=alone, key=0, color=rank, comm=MPI_COMM_WORLD, ierror=ierror)
        call MPI_Comm_size(ierror=ierror, size=size, comm=alone)
        CHECK(size == 1)
        call MPI_Comm_free(comm=alone, ierror=ierror)
    end subroutine

    subroutine run_sections()
        call run('strided_in_nonblocking_calls', strided_in_nonblocking_calls)
        call run('part_of_a_section', part_of_a_section)
        call run('derived_type_on_a_section', derived_type_on_a_section)
        call run('component_of_an_array', component_of_an_array)
        call run('sections_in_collectives', sections_in_collectives)
        call run('section_in_a_persistent_request', section_in_a_persistent_request)
        call run('section_in_one_sided_calls', section_in_one_sided_calls)
        call run('keywords', keywords)
    end subroutine
end module
