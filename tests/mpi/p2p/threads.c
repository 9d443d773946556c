/* MPI_THREAD_MULTIPLE. Without it these cases do their work in one thread after another. */
#include "tests/mpi/p2p/bytes.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 60
};

static bool has_threads(void)
{
    int level;
    MPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE;
}

static void in_threads(void *(*work)(void *), void *arguments[THREADS])
{
    pthread_t threads[THREADS];
    bool together = has_threads();
    for (int i = 0; i < THREADS; i++) {
        if (together)
            CHECK(pthread_create(&threads[i], NULL, work, arguments[i]) == 0);
        else
            work(arguments[i]);
    }
    for (int i = 0; together && i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

struct lane {
    int tag;
    MPI_Comm comm;
    unsigned char *out;
    unsigned char *in;
};

static void *talk(void *argument)
{
    struct lane *lane = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int length = message_sizes[(round + lane->tag) % (message_size_count - 1)];
        MPI_Request request;
        MPI_Message message;
        MPI_Isend(lane->out, length, MPI_BYTE, next_rank(), lane->tag, WORLD, &request);
        MPI_Mprobe(MPI_ANY_SOURCE, lane->tag, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(lane->in, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(bytes_match(lane->in, length, previous_rank() + lane->tag));

        MPI_Comm own;
        int sum;
        MPI_Comm_split(lane->comm, 0, -rank, &own);
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, round % 2 ? own : lane->comm);
        MPI_Comm_free(&own);
        CHECK_EQUAL(sum, round * size);
    }
    return NULL;
}

CASE(threads_talk_and_make_communicators_at_once, 1)
{
    struct lane lanes[THREADS];
    void *arguments[THREADS];
    for (int i = 0; i < THREADS; i++) {
        lanes[i] =
            (struct lane){i, MPI_COMM_NULL, bytes_make(LARGE, rank + i), case_allocate(LARGE, 1)};
        MPI_Comm_dup(WORLD, &lanes[i].comm);
        arguments[i] = &lanes[i];
    }
    in_threads(talk, arguments);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&lanes[i].comm);
}

/* The first lane sends to the others, once they have fallen asleep. */
static void *wake_or_sleep(void *argument)
{
    int lane = *(int *)argument;
    int value = -1;
    for (int other = 1; lane == 0 && other < THREADS; other++) {
        usleep(has_threads() ? 20000 : 0);
        MPI_Send(&other, 1, MPI_INT, other % 2 ? rank : next_rank(), other, WORLD);
    }
    if (lane > 0) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, lane, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, lane);
    }
    return NULL;
}

CASE(each_sleeping_thread_is_woken, 1)
{
    int lanes[THREADS] = {0, 1, 2, 3};
    in_threads(wake_or_sleep, (void *[]){&lanes[0], &lanes[1], &lanes[2], &lanes[3]});
}

static void forbid_membarrier(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void *send_to_self(void *tag)
{
    for (int out = 0; out < 100000; out++) {
        int in = -1;
        MPI_Sendrecv(&out, 1, MPI_INT, rank, *(int *)tag, &in, 1, MPI_INT, rank, *(int *)tag, WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_EQUAL(in, out);
    }
    return NULL;
}

/* The lock favors the first thread. The argument says from when on membarrier fails. */
BARE_CASE(a_second_thread_enters_while_the_first_is_busy)
{
    if (strcmp(case_argument, "before-init") == 0)
        forbid_membarrier();
    case_start_mpi();
    CHECK(has_threads());
    if (strcmp(case_argument, "after-init") == 0)
        forbid_membarrier();
    int tags[2] = {0, 1};
    pthread_t second;
    CHECK(pthread_create(&second, NULL, send_to_self, &tags[1]) == 0);
    send_to_self(&tags[0]);
    pthread_join(second, NULL);
    MPI_Finalize();
}
