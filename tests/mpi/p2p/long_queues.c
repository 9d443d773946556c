/* Many receives, messages or requests at once. The bare cases have so many that a cost that grows
 * with the square of their number would take minutes. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

enum {
    MODELLED = 700,
    MODEL_COMMS = 3,
    MODEL_TAGS = 40,
};

/* A pending message or receive, with the number of the step that began it. */
struct pending {
    int comm;
    int source;
    int tag;
    int step;
};

struct pending_queue {
    struct pending items[2 * MODELLED];
    int count;
};

static bool fit(struct pending one, struct pending other)
{
    return one.comm == other.comm &&
           (one.tag == other.tag || one.tag == MPI_ANY_TAG || other.tag == MPI_ANY_TAG);
}

static int take_at(struct pending_queue *queue, int place)
{
    int step = queue->items[place].step;
    queue->count--;
    memmove(&queue->items[place], &queue->items[place + 1],
            (queue->count - place) * sizeof queue->items[0]);
    return step;
}

/* Returns the step of the earliest of OTHERS that fits, or else adds ONE to OWN and returns -1. */
static int match_in_model(struct pending one, struct pending_queue *own,
                          struct pending_queue *others)
{
    for (int i = 0; i < others->count; i++)
        if (fit(one, others->items[i]))
            return take_at(others, i);
    own->items[own->count++] = one;
    return -1;
}

static bool try_to_cancel(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void cancel_unmatched(MPI_Request *request)
{
    CHECK(try_to_cancel(request));
}

/* The odds change, so that each queue in turn grows long and then shrinks. */
CASE(matching_agrees_with_a_search_of_plain_lists, 1)
{
    enum {
        STEPS = 6 * MODELLED
    };
    MPI_Comm comms[MODEL_COMMS];
    struct pending_queue *messages = case_allocate(1, sizeof *messages);
    struct pending_queue *receives = case_allocate(1, sizeof *receives);
    MPI_Request *requests = case_allocate(STEPS, sizeof *requests);
    int *in = case_allocate(STEPS, sizeof *in);
    for (int i = 0; i < MODEL_COMMS; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    for (int step = 0; step < STEPS; step++) {
        struct pending one = {(int)random_below(MODEL_COMMS), 0, (int)random_below(MODEL_TAGS),
                              step};
        bool mostly_sends = (step / MODELLED + 1) % 4 < 2;
        int send = step;
        int receive = step;
        if (random_below(8) < (mostly_sends ? 7U : 1U)) {
            MPI_Send(&step, 1, MPI_INT, 0, one.tag, comms[one.comm]);
            MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
            receive = match_in_model(one, messages, receives);
        } else if (receives->count > 0 && random_below(8) == 0) {
            cancel_unmatched(&requests[take_at(receives, (int)random_below(receives->count))]);
            continue;
        } else {
            one.source = random_below(2) ? MPI_ANY_SOURCE : 0;
            one.tag = random_below(10) ? one.tag : MPI_ANY_TAG;
            MPI_Irecv(&in[step], 1, MPI_INT, one.source, one.tag, comms[one.comm], &requests[step]);
            send = match_in_model(one, receives, messages);
        }
        if (send >= 0 && receive >= 0) {
            MPI_Wait(&requests[receive], MPI_STATUS_IGNORE);
            CHECK_EQUAL(in[receive], send);
        }
    }
    for (int i = 0; i < receives->count; i++)
        cancel_unmatched(&requests[receives->items[i].step]);
    for (int i = 0; i < MODEL_COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

/* Rank 0's sends or rank 1's receives, of which some are cancelled at once. */
enum {
    RACING = 60,
    RACING_TAGS = 4
};

struct race_side {
    struct pending steps[RACING];
    char cancelled[RACING];
    int values[RACING]; /* from here on, the other side is not told */
    MPI_Request requests[RACING];
};

static void begin_racing_step(struct race_side *own, int step, MPI_Comm comm)
{
    struct pending *one = &own->steps[step];
    *one = (struct pending){.tag = (int)random_below(RACING_TAGS), .step = step};
    own->values[step] = rank == 0 ? step : -1;
    if (rank == 0) {
        (random_below(3) ? MPI_Issend : MPI_Isend)(&own->values[step], 1, MPI_INT, 1, one->tag,
                                                   comm, &own->requests[step]);
        return;
    }
    one->source = random_below(2) ? MPI_ANY_SOURCE : 0;
    one->tag = random_below(4) ? one->tag : MPI_ANY_TAG;
    MPI_Irecv(&own->values[step], 1, MPI_INT, one->source, one->tag, comm, &own->requests[step]);
}

static void run_side_of_race(struct race_side *own, MPI_Comm comm)
{
    for (int step = 0; step < RACING; step++) {
        begin_racing_step(own, step, comm);
        int other = (int)random_below(step + 1);
        int flag;
        if (random_below(6) == 0 && own->requests[other] != MPI_REQUEST_NULL)
            own->cancelled[other] = (char)try_to_cancel(&own->requests[other]);
        else if (random_below(3) == 0)
            MPI_Request_get_status(own->requests[other], &flag, MPI_STATUS_IGNORE);
    }
}

/* Waits for the pairs that the model makes of what was not cancelled. */
static void check_race(struct race_side *sends, struct race_side *receives)
{
    struct pending_queue *messages = case_allocate(1, sizeof *messages);
    struct pending_queue *unmatched = case_allocate(1, sizeof *unmatched);
    for (int step = 0; step < RACING; step++)
        if (!sends->cancelled[step])
            messages->items[messages->count++] = sends->steps[step];
    for (int step = 0; step < RACING; step++) {
        int send = receives->cancelled[step]
                       ? -1
                       : match_in_model(receives->steps[step], unmatched, messages);
        if (send < 0)
            continue;
        MPI_Wait(rank == 0 ? &sends->requests[send] : &receives->requests[step], MPI_STATUS_IGNORE);
        CHECK(rank == 0 || receives->values[step] == send);
    }
}

/* Between nodes, the receiver has to ask for each synchronous send, and others wait meanwhile. */
CASE(messages_that_wait_for_a_confirmation_match_in_their_order, 2)
{
    for (int round = 0; round < 100; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        if (rank < 2) {
            struct race_side sides[2] = {0};
            run_side_of_race(&sides[rank], comm);
            int length = offsetof(struct race_side, values);
            MPI_Sendrecv(&sides[rank], length, MPI_BYTE, !rank, 0, &sides[!rank], length, MPI_BYTE,
                         !rank, 0, WORLD, MPI_STATUS_IGNORE);
            check_race(&sides[0], &sides[1]);
            for (int step = 0; step < RACING; step++)
                if (sides[rank].requests[step] != MPI_REQUEST_NULL)
                    try_to_cancel(&sides[rank].requests[step]);
        }
        MPI_Comm_free(&comm);
    }
}

/* Between two ranks, rank 0 sends and rank 1 receives. A message holds its number. */

enum {
    MANY = 200000
};

static int *numbers;
static MPI_Request *requests;

static void begin(void)
{
    case_start_mpi();
    numbers = case_allocate(MANY, sizeof *numbers);
    requests = case_allocate(MANY, sizeof *requests);
}

static void check_numbers(void)
{
    for (int i = 0; rank == 1 && i < MANY; i++)
        CHECK_EQUAL(numbers[i], i);
    memset(numbers, 0, MANY * sizeof *numbers);
}

static void send_with_rising_tags(void)
{
    for (int i = 0; rank == 0 && i < MANY; i++)
        MPI_Send(&i, 1, MPI_INT, 1, i, WORLD);
}

static int some_source(int number)
{
    return number % 2 ? 0 : MPI_ANY_SOURCE;
}

BARE_CASE(many_receives_and_messages_meet_in_reverse_order)
{
    begin();
    for (int i = MANY - 1; rank == 1 && i >= 0; i--)
        MPI_Irecv(&numbers[i], 1, MPI_INT, some_source(i), i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    send_with_rising_tags();
    MPI_Waitall(rank == 1 ? MANY : 0, requests, MPI_STATUSES_IGNORE);
    check_numbers();

    send_with_rising_tags();
    for (int i = MANY - 1; rank == 1 && i >= 0; i--) {
        int found;
        MPI_Probe(some_source(i), i, WORLD, MPI_STATUS_IGNORE);
        MPI_Iprobe(1, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
        MPI_Recv(&numbers[i], 1, MPI_INT, some_source(i + 1), i, WORLD, MPI_STATUS_IGNORE);
    }
    check_numbers();
    MPI_Finalize();
}

BARE_CASE(many_synchronous_sends_are_cancelled_in_reverse_order)
{
    begin();
    for (int i = 0; rank == 0 && i < MANY; i++)
        MPI_Issend(numbers, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    for (int i = MANY - 1; rank == 0 && i >= 0; i--)
        cancel_unmatched(&requests[i]);
    int found;
    MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 1, NULL, 0, MPI_INT, !rank, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Finalize();
}

/* The receiver stays outside MPI, so most wait in the backlog, and go on from a copy. */
BARE_CASE(many_backlogged_sends_are_too_late_to_cancel)
{
    begin();
    if (rank == 0) {
        for (int i = 0; i < MANY; i++) {
            numbers[i] = i;
            MPI_Isend(&numbers[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
        }
        for (int i = MANY - 1; i >= 0; i--) {
            CHECK(!try_to_cancel(&requests[i]));
            numbers[i] = -1;
        }
        signal_give(case_argument);
    } else {
        signal_await(case_argument);
        for (int i = 0; i < MANY; i++)
            MPI_Recv(&numbers[i], 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    check_numbers();
    MPI_Finalize();
}

/* Most find no room for a claim, so the receiver has to ask for them. */
static void receive_synchronous_sends(int tags, int source)
{
    for (int i = 0; rank == 0 && i < MANY; i++) {
        numbers[i] = i;
        MPI_Issend(&numbers[i], 1, MPI_INT, 1, i % tags, WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    for (int first = 0; rank == 1 && first < MANY; first += tags)
        for (int i = first + tags - 1; i >= first; i--)
            MPI_Irecv(&numbers[i], 1, MPI_INT, source, i % tags, WORLD, &requests[i]);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    check_numbers();
}

BARE_CASE(many_synchronous_sends_are_confirmed)
{
    begin();
    receive_synchronous_sends(MANY, 0);
    receive_synchronous_sends(MANY, MPI_ANY_SOURCE);
    receive_synchronous_sends(1000, 0);
    receive_synchronous_sends(1000, MPI_ANY_SOURCE);
    MPI_Finalize();
}

BARE_CASE(many_requests_end_in_a_loop_of_waits_for_any)
{
    begin();
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(&numbers[i], 1, MPI_INT, rank, 0, WORLD, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Send(&i, 1, MPI_INT, rank, 0, WORLD);
    int index;
    for (int i = 0; i < MANY; i++) {
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        CHECK(numbers[index] == index && requests[index] == MPI_REQUEST_NULL);
    }
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, MPI_UNDEFINED);

    /* One that lies before the place where the last was found. */
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, 1);
    MPI_Finalize();
}
