! The arguments that differ between Fortran and C: sentinels, strings, logicals and indices.
module arguments
    use harness
    implicit none

    interface
        integer(c_int) function c_knows_ignored_status(status, statuses) bind(C)
            import
#ifdef WITH_MPI_F08
            type(MPI_Status) :: status, statuses(*)
#else
            integer(c_int) :: status(*), statuses(*)
#endif
        end function
        integer(c_int) function c_count_of_integers(status) bind(C)
            import
#ifdef WITH_MPI_F08
            type(MPI_Status) :: status
#else
            integer(c_int) :: status(*)
#endif
        end function
    end interface

contains

    subroutine in_place()
        integer :: numbers(2)
        numbers = [rank + 1, 10]
        call MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
        CHECK(all(numbers == [3, 20]))
    end subroutine

    subroutine bottom()
        integer, volatile :: number(1)
        integer(address) :: places(1)
        HANDLE(MPI_Datatype) :: absolute
        number = rank + 5
        call MPI_Get_address(number, places(1), ierror)
        call MPI_Type_create_hindexed(1, [1], places, MPI_INTEGER, absolute, ierror)
        call MPI_Type_commit(absolute, ierror)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
        CHECK(number(1) == 6)
        call MPI_Type_free(absolute, ierror)
    end subroutine

    subroutine ignored_statuses()
        integer, asynchronous :: sent(1), got(1)
        integer :: before
        HANDLE(MPI_Request) :: requests(2)
        before = FIELD(MPI_STATUS_IGNORE, MPI_TAG)
        sent = rank
        call MPI_Sendrecv(sent, 1, MPI_INTEGER, peer, 77, got, 1, MPI_INTEGER, peer, 77, &
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
        CHECK(got(1) == peer .and. FIELD(MPI_STATUS_IGNORE, MPI_TAG) == before)
        call MPI_Irecv(got, 1, MPI_INTEGER, peer, 78, MPI_COMM_WORLD, requests(1), ierror)
        call MPI_Isend(sent, 1, MPI_INTEGER, peer, 78, MPI_COMM_WORLD, requests(2), ierror)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) /= 78)
        CHECK(requests(1) == MPI_REQUEST_NULL .and. requests(2) == MPI_REQUEST_NULL)
        CHECK(c_knows_ignored_status(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE) == 1)
    end subroutine

    subroutine status_in_c()
        integer :: sent(3), got(5)
        STATUS(status)
        sent = 0
        call MPI_Sendrecv(sent, 3, MPI_INTEGER, peer, 9, got, 5, MPI_INTEGER, MPI_ANY_SOURCE, &
                          MPI_ANY_TAG, MPI_COMM_WORLD, status, ierror)
        CHECK(FIELD(status, MPI_SOURCE) == peer .and. FIELD(status, MPI_TAG) == 9)
        CHECK(c_count_of_integers(status) == 3)
    end subroutine

    subroutine unweighted()
        HANDLE(MPI_Comm) :: graph
        integer :: sources, destinations
        logical :: weighted
        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [peer], MPI_UNWEIGHTED, 1, [peer], &
                                            MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
        call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
        CHECK(sources == 1 .and. destinations == 1 .and. .not. weighted)
        call MPI_Comm_free(graph, ierror)
    end subroutine

    subroutine strings()
        HANDLE(MPI_Info) :: info
        character(MPI_MAX_OBJECT_NAME) :: name
        character(MPI_MAX_INFO_KEY) :: key
        character(12) :: text
        integer :: length
        logical :: found
        call MPI_Comm_set_name(MPI_COMM_SELF, 'all alone   ', ierror)
        name = repeat('x', len(name))
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        CHECK(name == 'all alone' .and. length == 9)
#ifndef WITH_THEIR_BINDINGS
        call MPI_Comm_set_name(MPI_COMM_SELF, ' indented', ierror)
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        CHECK(name == ' indented')
#endif

        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, '  colour ', '  deep blue  ', ierror)
        call MPI_Info_get_nthkey(info, 0, key, ierror)
        CHECK(key == 'colour')
        text = repeat('x', len(text))
        call MPI_Info_get(info, 'colour', len(text), text, found, ierror)
        CHECK(found .and. text == 'deep blue')
        call MPI_Info_get(info, 'shape', len(text), text, found, ierror)
        CHECK(.not. found)
        call MPI_Info_free(info, ierror)
    end subroutine

    ! Their hidden lengths must not be taken for anything else.
    subroutine characters_as_data()
        character(5) :: word
        word = merge('hello', '-----', rank == 0)
        call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
        CHECK(word == 'hello' .and. ierror == MPI_SUCCESS)
    end subroutine

    subroutine logicals()
        HANDLE(MPI_Comm) :: grid, line
        logical :: mine(3), both(3), periods(2)
        integer :: dims(2), coords(2)
        mine = [.true., rank == 0, .false.]
        call MPI_Allreduce(mine, both, 3, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, ierror)
        CHECK(all(both .eqv. [.true., .false., .false.]))
        call MPI_Allreduce(mine, both, 3, MPI_LOGICAL, MPI_LXOR, MPI_COMM_WORLD, ierror)
        CHECK(all(both .eqv. [.false., .true., .false.]))
        CHECK(transfer(both(2), 0) == transfer(.true., 0))

        call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, 2], [.false., .true.], .false., grid, ierror)
        call MPI_Cart_get(grid, 2, dims, periods, coords, ierror)
        CHECK(all(periods .eqv. [.false., .true.]) .and. all(coords == [0, rank]))
        call MPI_Cart_sub(grid, [.false., .true.], line, ierror)
        call MPI_Cart_get(line, 1, dims, periods, coords, ierror)
        CHECK(dims(1) == 2 .and. periods(1))
        call MPI_Comm_free(line, ierror)
        call MPI_Comm_free(grid, ierror)
    end subroutine

    subroutine indices()
        HANDLE(MPI_Request) :: requests(3)
        STATUS(status)
        STATUSES(statuses, 3)
        integer, asynchronous :: got(1)
        integer :: index, count, done(3)
        requests = MPI_REQUEST_NULL
        call MPI_Irecv(got, 1, MPI_INTEGER, peer, 4, MPI_COMM_WORLD, requests(2), ierror)
        call MPI_Send([rank], 1, MPI_INTEGER, peer, 4, MPI_COMM_WORLD, ierror)
        call MPI_Waitany(3, requests, index, status, ierror)
        CHECK(index == 2 .and. FIELD(status, MPI_TAG) == 4)

        call MPI_Irecv(got, 1, MPI_INTEGER, peer, 5, MPI_COMM_WORLD, requests(3), ierror)
        call MPI_Send([rank], 1, MPI_INTEGER, peer, 5, MPI_COMM_WORLD, ierror)
        call MPI_Waitsome(3, requests, count, done, statuses, ierror)
        CHECK(count == 1 .and. done(1) == 3 .and. FIELD_AT(statuses, 1, MPI_TAG) == 5)

        call MPI_Waitany(3, requests, index, status, ierror)
        CHECK(index == MPI_UNDEFINED)
    end subroutine

    subroutine arrays_of_datatypes()
        HANDLE(MPI_Datatype) :: types(2), pair
        integer :: integers(3), sent(2), got(2)
        integer(address) :: places(2)
        call MPI_Type_create_struct(2, [1, 1], [0_address, 8_address], [MPI_REAL, MPI_INTEGER], &
                                    pair, ierror)
        call MPI_Type_get_contents(pair, 3, 2, 2, integers, places, types, ierror)
        CHECK(types(1) == MPI_REAL .and. types(2) == MPI_INTEGER .and. places(2) == 8)
        call MPI_Type_free(pair, ierror)

        types = MPI_INTEGER
        sent = [10, 20] + rank
        call MPI_Alltoallw(sent, [1, 1], [0, 4], types, got, [1, 1], [4, 0], types, &
                           MPI_COMM_WORLD, ierror)
        CHECK(all(got == [11, 10] + 10 * rank))
    end subroutine

    subroutine run_arguments()
        call run('in_place', in_place)
        call run('bottom', bottom)
        call run('ignored_statuses', ignored_statuses)
        call run('status_in_c', status_in_c)
        call run('unweighted', unweighted)
        call run('strings', strings)
        call run('characters_as_data', characters_as_data)
        call run('logicals', logicals)
! MPICH 4.0's bindings get these wrong, with any library.
#ifndef WITH_THEIR_BINDINGS
        call run('indices', indices)
#endif
        call run('arrays_of_datatypes', arrays_of_datatypes)
    end subroutine
end module
