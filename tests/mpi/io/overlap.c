/* Nonblocking accesses go on while the program does. The spy holds them at the disk. */
#include "tests/mpi/io/scratch.h"
#include "tests/mpi/io/spy.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 150000, /* ints, which are too many to be written at once */
    BYTES = COUNT * sizeof(int),
};

enum form {
    FORM_OWN,
    FORM_AT,
    FORM_ALL,
    FORM_AT_ALL,
    FORM_SPLIT,
    FORM_ORDERED,
    FORM_COUNT,
};

static int *own_numbers(void)
{
    int *numbers = case_allocate(COUNT, sizeof *numbers);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = rank * COUNT + i;
    return numbers;
}

static MPI_Offset own_place(void)
{
    return (MPI_Offset)rank * BYTES;
}

/* A split collective leaves *REQUEST alone. */
static void start_write(MPI_File file, enum form form, const int *numbers, MPI_Request *request)
{
    if (form == FORM_OWN)
        MPI_File_iwrite(file, numbers, COUNT, MPI_INT, request);
    else if (form == FORM_AT)
        MPI_File_iwrite_at(file, own_place(), numbers, COUNT, MPI_INT, request);
    else if (form == FORM_ALL)
        MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, request);
    else if (form == FORM_AT_ALL)
        MPI_File_iwrite_at_all(file, own_place(), numbers, COUNT, MPI_INT, request);
    else if (form == FORM_SPLIT)
        MPI_File_write_all_begin(file, numbers, COUNT, MPI_INT);
    else
        MPI_File_write_ordered_begin(file, numbers, COUNT, MPI_INT);
}

static void start_read(MPI_File file, enum form form, int *numbers, MPI_Request *request)
{
    if (form == FORM_OWN)
        MPI_File_iread(file, numbers, COUNT, MPI_INT, request);
    else if (form == FORM_AT)
        MPI_File_iread_at(file, own_place(), numbers, COUNT, MPI_INT, request);
    else if (form == FORM_ALL)
        MPI_File_iread_all(file, numbers, COUNT, MPI_INT, request);
    else if (form == FORM_AT_ALL)
        MPI_File_iread_at_all(file, own_place(), numbers, COUNT, MPI_INT, request);
    else if (form == FORM_SPLIT)
        MPI_File_read_all_begin(file, numbers, COUNT, MPI_INT);
    else
        MPI_File_read_ordered_begin(file, numbers, COUNT, MPI_INT);
}

/* The access has got to the disk with no further call, and messages move while it is there. */
static void go_on_while_held(MPI_Request *request)
{
    spy_await_held();
    MPI_Barrier(WORLD);
    int is_over = false;
    if (*request != MPI_REQUEST_NULL)
        MPI_Test(request, &is_over, MPI_STATUS_IGNORE);
    CHECK(!is_over);
    CHECK_EQUAL(spy.in_background, 1);
    spy.holds = false;
}

static void hold_from_own_place(MPI_File file)
{
    MPI_File_seek(file, own_place(), MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    spy_reset();
    spy.holds = true;
}

CASE(every_form_of_write_goes_on_in_the_background, 1)
{
    MPI_File file = scratch_open();
    int *numbers = own_numbers();
    for (enum form form = 0; form < FORM_COUNT; form++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        MPI_File_set_size(file, 0);
        hold_from_own_place(file);
        start_write(file, form, numbers, &request);
        go_on_while_held(&request);
        if (form == FORM_SPLIT)
            MPI_File_write_all_end(file, numbers, &status);
        else if (form == FORM_ORDERED)
            MPI_File_write_ordered_end(file, numbers, &status);
        else
            MPI_Wait(&request, &status);
        CHECK_EQUAL(count_in(&status, MPI_INT), COUNT);
        expect_numbers(COUNT * size);
    }
    scratch_close(&file);
}

/* The last rank meets the end of the file. */
CASE(every_form_of_read_goes_on_in_the_background, 1)
{
    MPI_File file = scratch_open();
    int *numbers = own_numbers();
    int *found = case_allocate(COUNT, sizeof *found);
    int count = rank == size - 1 ? COUNT - 7 : COUNT;
    MPI_File_write_at_all(file, own_place(), numbers, count, MPI_INT, MPI_STATUS_IGNORE);
    for (enum form form = 0; form < FORM_COUNT; form++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        memset(found, 0, BYTES);
        hold_from_own_place(file);
        start_read(file, form, found, &request);
        go_on_while_held(&request);
        if (form == FORM_SPLIT)
            MPI_File_read_all_end(file, found, &status);
        else if (form == FORM_ORDERED)
            MPI_File_read_ordered_end(file, found, &status);
        else
            MPI_Wait(&request, &status);
        CHECK_EQUAL(count_in(&status, MPI_INT), count);
        CHECK(memcmp(found, numbers, count * sizeof *found) == 0);
    }
    scratch_close(&file);
}

CASE(the_shared_pointer_moves_at_the_start, 1)
{
    MPI_File file = scratch_open();
    int *numbers = own_numbers();
    MPI_Request request;
    MPI_Offset position;
    hold_from_own_place(file);
    MPI_File_iwrite_shared(file, numbers, COUNT, MPI_INT, &request);
    MPI_Barrier(WORLD);
    MPI_File_get_position_shared(file, &position);
    CHECK_EQUAL(position, (MPI_Offset)size * BYTES);
    go_on_while_held(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    hold_from_own_place(file);
    MPI_File_iread_shared(file, numbers, COUNT, MPI_INT, &request);
    go_on_while_held(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(numbers[0] % COUNT == 0 && numbers[COUNT - 1] == numbers[0] + COUNT - 1);
    scratch_close(&file);
}

CASE(a_merged_write_needs_no_further_call, 2)
{
    MPI_File file = scratch_open();
    set_number_hint(file, "cb_buffer_size", BYTES / 2);
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    MPI_Request request;
    MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, &request);
    struct stat status = {0};
    for (int tries = 0; status.st_size < (off_t)size * BYTES; tries++) {
        CHECK(tries < 30000);
        usleep(1000);
        CHECK_EQUAL(stat(scratch_path, &status), 0);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_numbers(COUNT * size);
    scratch_close(&file);
}

/* Each rank's share of a write is long, short or empty, whatever the others' are. */
CASE(long_and_short_collective_writes_of_two_files_mix, 2)
{
    enum {
        WRITES = 6
    };
    MPI_File files[2] = {scratch_open(), open_file(scratch_path, MPI_MODE_WRONLY)};
    MPI_Request requests[2 * WRITES];
    int *numbers = interleaved_numbers(2 * COUNT);
    int done[2] = {0, COUNT};
    for (int i = 0; i < 2; i++)
        view_interleaved(files[i], "native");
    for (int i = 0; i < 2 * WRITES; i++) {
        int which = (i / WRITES + rank) % 2;
        int turn = i % WRITES;
        int count = turn == rank % WRITES ? COUNT - 2 * WRITES : turn % 3;
        if (turn == WRITES - 1)
            count = (which + 1) * COUNT - done[which];
        MPI_File_iwrite_at_all(files[which], done[which], numbers + done[which], count, MPI_INT,
                               &requests[i]);
        done[which] += count;
    }
    MPI_Waitall(2 * WRITES, requests, MPI_STATUSES_IGNORE);
    expect_numbers(2 * COUNT * size);
    MPI_File_close(&files[1]);
    scratch_close(&files[0]);
}

CASE(a_small_access_stays_in_the_calling_thread_unless_the_last_was_slow, 1)
{
    MPI_File file = scratch_open();
    MPI_Request request;
    spy_reset();
    spy.delay_ms = 2;
    for (int i = 0; i < 2; i++) {
        MPI_File_iwrite_at(file, 4L * rank, &rank, 1, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(spy.in_background, i);
    }
    spy_reset();
    expect_numbers(size);
    scratch_close(&file);
}

CASE(a_close_waits_for_freed_and_cancelled_requests_in_their_order, 1)
{
    scratch_make();
    MPI_File file = open_file(scratch_path, CREATE);
    int *numbers = own_numbers();
    int first = numbers[0];
    numbers[0] = -1;
    MPI_Request requests[2];
    hold_from_own_place(file);
    MPI_File_iwrite(file, numbers, COUNT, MPI_INT, &requests[0]);
    MPI_File_iwrite_at(file, own_place(), &first, 1, MPI_INT, &requests[1]);
    MPI_Request_free(&requests[0]);
    MPI_Cancel(&requests[1]);
    go_on_while_held(&requests[1]);
    MPI_File_close(&file);
    expect_numbers(COUNT * size);

    MPI_Status status;
    int is_cancelled;
    MPI_Wait(&requests[1], &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    CHECK(!is_cancelled);
    CHECK_EQUAL(count_in(&status, MPI_INT), 1);
    scratch_remove();
}

CASE(a_close_waits_for_a_split_collective_that_has_not_ended, 1)
{
    scratch_make();
    MPI_File file = open_file(scratch_path, CREATE);
    MPI_File_write_at_all_begin(file, own_place(), own_numbers(), COUNT, MPI_INT);
    MPI_File_close(&file);
    expect_numbers(COUNT * size);
    scratch_remove();
}

CASE(a_failure_in_the_background_reaches_the_request, 1)
{
    MPI_File file = scratch_open();
    int *numbers = own_numbers();
    MPI_Request request;
    spy.write_errno = ENOSPC;
    MPI_File_iwrite(file, numbers, COUNT, MPI_INT, &request);
    CHECK_FILE_FAILS(file, MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, scratch_path));

    spy.write_errno = rank == size - 1 ? EDQUOT : 0;
    MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, &request);
    CHECK_FILE_FAILS(file, MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_QUOTA);
    MPI_File_write_all_begin(file, numbers, COUNT, MPI_INT);
    CHECK_FILE_FAILS(file, MPI_File_write_all_end(file, numbers, MPI_STATUS_IGNORE), MPI_ERR_QUOTA);
    spy_reset();
    scratch_close(&file);
}

static void fail_in_freed_write(MPI_File file, int count)
{
    MPI_Request request;
    spy.write_errno = ENOSPC;
    if (rank == size - 1) {
        MPI_File_iwrite(file, own_numbers(), count, MPI_INT, &request);
        MPI_Request_free(&request);
    }
}

/* The short write has failed before it is freed, and the long one may fail afterwards. */
CASE(the_failure_of_a_freed_request_reaches_the_next_sync_or_close, 1)
{
    MPI_File file = scratch_open();
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    fail_in_freed_write(file, 1);
    CHECK_FAILS(MPI_File_sync(file), MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, "freed request"));
    CHECK_EQUAL(MPI_File_sync(file), MPI_SUCCESS);

    fail_in_freed_write(file, COUNT);
    CHECK_FAILS(MPI_File_close(&file), MPI_ERR_NO_SPACE);
    spy_reset();
    scratch_remove();
}

CASE(an_atomic_access_starts_while_its_bytes_are_locked, 1)
{
    MPI_File file = scratch_open();
    MPI_File_set_atomicity(file, true);
    int fd = open(scratch_path, O_RDWR | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 4L * rank, .l_len = 4};
    CHECK_EQUAL(fcntl(fd, F_OFD_SETLK, &lock), 0);
    MPI_Request request;
    int is_over;
    spy_reset();
    MPI_File_iwrite_at(file, lock.l_start, &rank, 1, MPI_INT, &request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
    CHECK(!is_over && spy.writes == 0);
    close(fd);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_numbers(size);
    scratch_close(&file);
}

CASE(a_fork_does_not_disturb_a_read, 1)
{
    MPI_File file = scratch_open();
    int *numbers = own_numbers();
    int *found = case_allocate(COUNT, sizeof *found);
    MPI_File_write_at_all(file, own_place(), numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Request request;
    hold_from_own_place(file);
    MPI_File_iread(file, found, COUNT, MPI_INT, &request);
    spy_await_held();
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status;
    spy.holds = false;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(memcmp(found, numbers, BYTES) == 0);
    scratch_close(&file);
}

/* The argument is the file's name. */
BARE_CASE(forgets_a_write_that_is_under_way)
{
    static char bytes[BYTES];
    case_start_mpi();
    MPI_File file = open_file(case_argument, CREATE);
    MPI_Request request;
    memset(bytes, 'x', BYTES);
    spy.delay_ms = 200;
    MPI_File_iwrite_at(file, own_place(), bytes, BYTES, MPI_BYTE, &request);
    MPI_Request_free(&request);
    MPI_Finalize();
}

/* It does not end by itself. The argument says what rank 0 waits for: the disk in an "independent"
 * or a "collective" write, or rank 1, which stays "absent" from the latter. */
BARE_CASE(waits_long_for_a_write)
{
    case_start_mpi();
    MPI_File file = open_file("/dev/null", MPI_MODE_WRONLY);
    int *numbers = own_numbers();
    MPI_Request request;
    spy.delay_ms = 1;
    MPI_File_iwrite(file, numbers, COUNT, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    spy.delay_ms = rank == 0 ? 1000000 : 1;
    if (strcmp(case_argument, "independent") == 0)
        MPI_File_iwrite(file, numbers, COUNT, MPI_INT, &request);
    else if (rank == 0 || strcmp(case_argument, "collective") == 0)
        MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}
