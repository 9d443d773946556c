#include "mpiexec/run/lifecycle.h"
#include "tests/unit/random.h"

#include <signal.h>
#include <string.h>

static struct actions step(struct lifecycle *run, struct run_event event)
{
    return lifecycle_step(run, &event);
}

static struct run_event event_of(enum run_event_type type, int number)
{
    return (struct run_event){.type = type, .host = "n1", .text = "trouble", .number = number};
}

static struct run_event exited(uint32_t rank, int code)
{
    struct run_event event = event_of(EVENT_RANK_ENDED, code);
    event.proc.rank = rank;
    event.fate = RANK_EXITED;
    return event;
}

static struct run_event exited_in_mpi(uint32_t rank, int code)
{
    struct run_event event = exited(rank, code);
    event.in_mpi = true;
    return event;
}

static struct run_event killed(uint32_t rank, int signal)
{
    struct run_event event = exited(rank, signal);
    event.fate = RANK_KILLED;
    return event;
}

static struct run_event killed_by_us(uint32_t rank)
{
    struct run_event event = killed(rank, SIGKILL);
    event.killed_by_us = true;
    return event;
}

static struct run_event aborted_by_pmix(int code)
{
    struct run_event event = event_of(EVENT_RANK_ABORTED, code);
    event.by_pmix = true;
    return event;
}

static struct run_event signalled(int signal, double time)
{
    return (struct run_event){.type = EVENT_SIGNALLED, .number = signal, .time = time};
}

static struct lifecycle start(enum failure_policy policy, int ranks)
{
    struct lifecycle run = {.policy = policy, .timeout = 5, .grace = 10};
    step(&run, event_of(EVENT_RANKS_ADDED, ranks));
    return run;
}

/* Frees RUN. */
static void assert_outcome(struct lifecycle *run, int status, const char *verdict)
{
    assert_int_equal(run->status, status);
    if (verdict)
        assert_contains(run->verdict.text, verdict);
    else
        assert_string_equal(run->verdict.text, "");
    lifecycle_free(run);
}

/* The ranks that are then killed must not change the outcome. */
static void assert_ends_job(struct run_event cause, int status, const char *verdict)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    assert_int_equal(step(&run, cause).ending, ENDING_KILL);
    assert_int_equal(step(&run, killed_by_us(1)).ending, ENDING_NONE);
    step(&run, event_of(EVENT_RANK_ABORTED, 1090575));
    lifecycle_take_verdict(&run);
    step(&run, event_of(EVENT_RANK_ABORTED, 99));
    assert_outcome(&run, status, verdict);
}

TEST(an_abort_outranks_the_crash_that_overtook_it)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, killed(2, SIGSEGV));
    step(&run, event_of(EVENT_RANK_ABORTED, 7));
    assert_outcome(&run, 7,
                   "code 7; it said: trouble; at the same moment, rank 2 on n1 was killed");
}

TEST(a_desertion_outranks_the_abort_that_overtook_it)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, event_of(EVENT_RANK_ABORTED, 14));
    step(&run, exited_in_mpi(0, 0));
    step(&run, exited_in_mpi(1, 14));
    assert_int_equal(run.status, 14);
    step(&run, exited_in_mpi(2, 0));
    assert_outcome(&run, 1,
                   "rank 2 on n1 exited with status 0 without calling MPI_Finalize; at the "
                   "same moment, rank 0 on n1 called MPI_Abort with code 14");
}

static void assert_verdict_of(struct run_event first, struct run_event second, int status,
                              const char *beginning)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, first);
    step(&run, killed_by_us(1));
    step(&run, second);
    assert_memory_equal(run.verdict.text, beginning, strlen(beginning));
    assert_outcome(&run, status, beginning);
}

TEST(a_death_outranks_open_mpis_answer_to_it_in_either_order)
{
    struct run_event answer = aborted_by_pmix(14);
    assert_verdict_of(killed(2, SIGSEGV), answer, 139, "rank 2 on n1 was killed by SIGSEGV");
    const struct run_event ends[] = {killed(2, SIGSEGV), killed(2, SIGKILL), exited_in_mpi(2, 3),
                                     event_of(EVENT_GRACE_OVER, 0)};
    const int statuses[] = {139, 137, 3, 14};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct lifecycle run = start(END_IF_NEEDED, 3);
        struct actions actions = step(&run, answer);
        assert_true(actions.starts_wait && actions.wait < 1);
        assert_int_equal(step(&run, ends[i]).ending, ENDING_KILL);
        assert_outcome(&run, statuses[i], statuses[i] == 14 ? "rank 0 on n1" : "rank 2 on n1");
    }
}

TEST(a_programs_own_abort_yields_only_to_what_it_cannot_have_caused)
{
    struct run_event aborts[] = {aborted_by_pmix(7), event_of(EVENT_RANK_ABORTED, 14)};
    for (size_t i = 0; i < 2; i++) {
        int code = aborts[i].number;
        assert_verdict_of(aborts[i], killed(2, SIGSEGV), code, "rank 0 on n1 called MPI_Abort");
        assert_verdict_of(aborts[i], exited_in_mpi(2, 3), code, "rank 0 on n1 called MPI_Abort");
        assert_verdict_of(aborts[i], killed(0, SIGKILL), code, "rank 0 on n1 called MPI_Abort");
        assert_verdict_of(aborts[i], killed(2, SIGKILL), 137, "rank 2 on n1 was killed by SIGKILL");
    }
}

TEST(a_sigkill_that_was_not_ours_outranks_the_crash_that_overtook_it)
{
    assert_verdict_of(killed(0, SIGSEGV), killed(2, SIGKILL), 137, "rank 2 on n1 was killed");
    assert_verdict_of(killed(0, SIGSEGV), killed(2, SIGABRT), 139, "rank 0 on n1 was killed");
}

static struct run_event disconnected(uint32_t rank)
{
    struct run_event event = event_of(EVENT_RANK_DISCONNECTED, 0);
    event.proc.rank = rank;
    return event;
}

TEST(of_two_crashes_the_cause_is_the_one_that_no_library_answers_with_or_that_came_first)
{
    assert_verdict_of(killed(0, SIGSEGV), killed(2, SIGFPE), 136, "rank 2 on n1 was killed");
    assert_verdict_of(killed(2, SIGFPE), killed(0, SIGSEGV), 136, "rank 2 on n1 was killed");
    for (uint32_t first = 0; first <= 2; first += 2) {
        struct lifecycle run = start(END_IF_NEEDED, 3);
        step(&run, disconnected(first));
        step(&run, disconnected(2 - first));
        step(&run, killed(0, SIGSEGV));
        step(&run, exited_in_mpi(2, 3));
        assert_int_equal(run.culprit.rank, first);
        assert_outcome(&run, first ? 3 : 139, "SIGSEGV");
    }
}

TEST(another_librarys_abort_waits_for_a_rank_that_has_disconnected)
{
    struct run_event answers[] = {aborted_by_pmix(14), event_of(EVENT_RANK_ABORTED, 1090575)};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        struct lifecycle run = start(END_IF_NEEDED, 3);
        step(&run, disconnected(2));
        assert_int_equal(step(&run, answers[i]).ending, ENDING_NONE);
        assert_int_equal(step(&run, exited_in_mpi(0, 15)).ending, ENDING_NONE);
        assert_int_equal(step(&run, exited_in_mpi(2, 139)).ending, ENDING_KILL);
        assert_outcome(&run, 139, "rank 2 on n1 exited with status 139");
    }
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, answers[0]);
    struct actions actions = step(&run, disconnected(2));
    assert_true(actions.starts_wait && actions.wait == run.grace);
    step(&run, event_of(EVENT_GRACE_OVER, 0));
    assert_outcome(&run, 1, "rank 2 on n1 was lost");
}

TEST(a_broken_pipe_is_the_cause_only_if_no_other_rank_has_died)
{
    assert_verdict_of(killed(0, SIGPIPE), exited_in_mpi(2, 3), 3,
                      "rank 2 on n1 exited with status 3");
    assert_verdict_of(killed(0, SIGPIPE), killed(2, SIGPIPE), 141, "rank 0 on n1 was killed");

    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, aborted_by_pmix(14));
    step(&run, exited_in_mpi(1, 128 + SIGPIPE));
    assert_int_equal(run.culprit.rank, 1);
    step(&run, killed(2, SIGSEGV));
    assert_int_equal(run.culprit.rank, 2);
    assert_outcome(&run, 139, "rank 2 on n1 was killed by SIGSEGV");
}

/* EVENT, of a rank that has lost rank 2. */
static struct run_event after_loss(struct run_event event)
{
    event.lost_a_peer = true;
    event.lost = (struct lost_rank){.proc = {0, 2}, .host = "n2"};
    return event;
}

TEST(whatever_becomes_of_a_rank_that_lost_a_peer_the_lost_rank_is_the_cause_in_either_order)
{
    const struct run_event effects[] = {event_of(EVENT_RANK_ABORTED, 1), exited_in_mpi(0, 1),
                                        killed(0, SIGABRT), killed(0, SIGKILL)};
    for (size_t i = 0; i < COUNT_OF(effects); i++) {
        assert_verdict_of(killed(2, SIGSEGV), after_loss(effects[i]), 139, "rank 2 on n1 was");
        struct lifecycle run = start(END_IF_NEEDED, 3);
        struct actions actions = step(&run, after_loss(effects[i]));
        assert_true(actions.starts_wait && actions.wait == run.grace);
        assert_int_equal(actions.ending, ENDING_NONE);
        assert_int_equal(step(&run, killed(1, SIGABRT)).ending, ENDING_NONE);
        assert_int_equal(step(&run, exited_in_mpi(2, 139)).ending, ENDING_KILL);
        lifecycle_take_verdict(&run);
        assert_outcome(&run, 139, "139 without calling MPI_Finalize; that ended 2 other ranks");
    }
}

TEST(a_lost_rank_that_does_not_end_is_named_after_the_grace_period)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, after_loss(event_of(EVENT_RANK_ABORTED, 7)));
    assert_int_equal(step(&run, event_of(EVENT_GRACE_OVER, 0)).ending, ENDING_KILL);
    assert_outcome(&run, 1, "rank 2 on n2 was lost");
}

TEST(a_rank_that_lost_a_peer_is_the_cause_if_no_other_rank_turns_out_to_be)
{
    struct run_event effect = after_loss(exited_in_mpi(0, 7));
    struct lifecycle run = start(END_IF_NEEDED, 3);
    step(&run, effect);
    assert_int_equal(step(&run, exited(2, 0)).ending, ENDING_KILL);
    assert_outcome(&run, 7, "rank 0 on n1 exited with status 7");

    effect.lost.host = NULL;
    run = start(END_IF_NEEDED, 2);
    step(&run, effect);
    assert_int_equal(step(&run, exited(1, 0)).ending, ENDING_KILL);
    assert_outcome(&run, 7, "rank 0 on n1 exited with status 7");
}

TEST(a_program_that_handles_deaths_keeps_the_code_that_it_chose)
{
    const int codes[][2] = {{1, 139}, {7, 7}};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        struct lifecycle run = start(END_NEVER, 3);
        step(&run, killed(2, SIGSEGV));
        struct run_event effect = after_loss(event_of(EVENT_RANK_ABORTED, codes[i][0]));
        effect.lost.has_left = true;
        assert_int_equal(step(&run, effect).ending, ENDING_KILL);
        assert_outcome(&run, codes[i][1], i == 0 ? "SIGSEGV" : "MPI_Abort");
    }
}

TEST(a_job_succeeds_in_silence_once_spawned_ranks_have_exited_too)
{
    struct lifecycle run = start(END_IF_NEEDED, 1);
    step(&run, event_of(EVENT_RANKS_ADDED, 1));
    assert_int_equal(step(&run, exited(0, 0)).ending, ENDING_NONE);
    struct run_event child = exited(0, 0);
    child.proc.job = 1;
    assert_int_equal(step(&run, child).ending, ENDING_SUCCESS);
    assert_outcome(&run, 0, NULL);
}

TEST(a_failure_outside_mpi_is_named_at_once_and_the_highest_code_wins)
{
    struct lifecycle run = start(END_IF_NEEDED, 3);
    struct actions actions = step(&run, exited(0, 1));
    assert_int_equal(actions.ending, ENDING_NONE);
    assert_string_equal(actions.notice.text, "rank 0 on n1 exited with status 1");
    assert_string_equal(step(&run, exited(1, 4)).notice.text, "");
    assert_int_equal(step(&run, exited(2, 2)).ending, ENDING_FAILURE);
    assert_outcome(&run, 4, "3 ranks failed in all; the worst: rank 1");
}

TEST(abort_on_failure_ends_the_others)
{
    struct lifecycle run = start(END_ALWAYS, 3);
    assert_int_equal(step(&run, exited(0, 0)).ending, ENDING_NONE);
    assert_int_equal(step(&run, exited(1, 3)).ending, ENDING_KILL);
    assert_outcome(&run, 3, "rank 1 on n1 exited with status 3");
}

TEST(an_exit_between_init_and_finalize_ends_the_job)
{
    assert_ends_job(exited_in_mpi(0, 5), 5, "without calling MPI_Finalize");
    assert_ends_job(exited_in_mpi(0, 0), 1, "without calling MPI_Finalize");
}

TEST(a_rank_that_others_wait_for_ends_the_job_with_its_code)
{
    const int codes[][2] = {{0, 1}, {6, 6}};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        struct lifecycle run = start(END_IF_NEEDED, 3);
        step(&run, exited(1, 9));
        step(&run, exited(0, codes[i][0]));
        assert_int_equal(step(&run, event_of(EVENT_FENCE_BROKEN, 0)).ending, ENDING_KILL);
        assert_outcome(&run, codes[i][1], "other ranks wait for it");
    }
}

TEST(a_rank_that_hangs_up_matters_only_once_others_wait_for_it)
{
    struct lifecycle run = start(END_IF_NEEDED, 1);
    struct run_event hung_up = exited(0, 0);
    hung_up.fate = RANK_HUNG_UP;
    assert_int_equal(step(&run, hung_up).ending, ENDING_NONE);
    assert_int_equal(step(&run, event_of(EVENT_FENCE_BROKEN, 0)).ending, ENDING_KILL);
    assert_outcome(&run, 1, "closed its PMI connection");
}

TEST(a_death_by_signal_gives_128_plus_the_signal)
{
    assert_ends_job(killed(0, SIGSEGV), 139, "rank 0 on n1 was killed by SIGSEGV");
    assert_ends_job(killed(0, SIGKILL), 137, "SIGKILL (Killed); that ended 2 other ranks");
}

TEST(memory_is_blamed_as_far_as_there_is_evidence)
{
    struct run_event death = killed(0, SIGKILL);
    death.oom = OOM_IN_CGROUP;
    assert_ends_job(death, 137, "; out of memory");
    death.oom = OOM_ON_NODE;
    assert_ends_job(death, 137, "; probably out of memory");
    death.oom = OOM_ELSEWHERE;
    assert_ends_job(death, 137, "outside the job's cgroup");
}

TEST(without_auto_cleanup_a_death_is_announced_and_still_counts)
{
    struct lifecycle run = start(END_NEVER, 2);
    struct actions actions = step(&run, killed(0, SIGSEGV));
    assert_int_equal(actions.ending, ENDING_NONE);
    assert_true(actions.announce_death);
    assert_int_equal(step(&run, exited(1, 0)).ending, ENDING_FAILURE);
    assert_outcome(&run, 139, NULL);
}

TEST(an_abort_gives_its_code_mod_256_but_no_false_zero)
{
    const int codes[][2] = {{7, 7}, {263, 7}, {-1, 255}, {256, 1}, {0, 0}};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        assert_ends_job(event_of(EVENT_RANK_ABORTED, codes[i][0]), codes[i][1], "called MPI_Abort");
}

TEST(an_abort_with_code_zero_does_not_erase_an_earlier_failure)
{
    const struct run_event failures[] = {exited(1, 3), event_of(EVENT_WRITE_FAILED, 0)};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        struct lifecycle run = start(END_IF_NEEDED, 2);
        step(&run, failures[i]);
        step(&run, event_of(EVENT_RANK_ABORTED, 0));
        lifecycle_free(&run);
        assert_int_not_equal(run.status, 0);
    }
}

TEST(a_program_that_cannot_run_and_a_time_limit_have_the_statuses_of_a_shell)
{
    assert_ends_job(event_of(EVENT_RANK_FAILED, 127), 127, "rank 0 on n1: trouble");
    assert_ends_job(event_of(EVENT_RANK_FAILED, 126), 126, "rank 0 on n1: trouble");
    assert_ends_job(event_of(EVENT_TIMED_OUT, 0), 124, "time limit of 5 s");
}

TEST(a_lost_node_or_reader_ends_the_job)
{
    assert_ends_job(event_of(EVENT_FAILED, 0), 1, "trouble");
    assert_ends_job(event_of(EVENT_READER_GONE, 0), 128 + SIGPIPE, "has gone");
}

TEST(a_node_lost_after_the_first_cause_is_still_named)
{
    struct lifecycle run = start(END_IF_NEEDED, 2);
    step(&run, killed(0, SIGSEGV));
    assert_string_equal(step(&run, event_of(EVENT_FAILED, 0)).notice.text, "trouble");
    assert_outcome(&run, 139, "SIGSEGV");
}

TEST(a_signal_is_passed_on_and_the_grace_period_ends_in_a_kill)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct lifecycle run = start(END_IF_NEEDED, 2);
        struct actions actions = step(&run, signalled(signals[i], 1));
        assert_int_equal(actions.ending, ENDING_SIGNAL);
        assert_int_equal(actions.signal, signals[i]);
        assert_int_equal(step(&run, exited_in_mpi(0, 0)).ending, ENDING_NONE);
        assert_int_equal(step(&run, event_of(EVENT_GRACE_OVER, 0)).ending, ENDING_KILL);
        assert_outcome(&run, 128 + signals[i], "interrupted by SIG");
    }
}

TEST(the_grace_after_a_sigterm_is_the_schedulers_unless_the_user_gives_one)
{
    for (int bits = 0; bits < 8; bits++) {
        struct lifecycle run = start(END_IF_NEEDED, 2);
        run.in_allocation = bits & 1;
        run.is_default_grace = bits & 2;
        int signal = bits & 4 ? SIGTERM : SIGINT;
        struct actions actions = step(&run, signalled(signal, 1));
        assert_true(actions.starts_wait && actions.wait == run.grace);
        assert_int_equal(actions.cancels_wait, bits == 7);
        assert_true(actions.stall_limit == (signal == SIGINT ? 3 : run.grace));
        assert_outcome(&run, 128 + signal, "interrupted by SIG");
    }
}

TEST(a_second_interrupt_kills_but_an_echo_of_the_first_does_not)
{
    struct lifecycle run = start(END_IF_NEEDED, 2);
    step(&run, signalled(SIGINT, 1));
    struct actions echo = step(&run, signalled(SIGINT, 1.001));
    assert_int_equal(echo.ending, ENDING_NONE);
    assert_int_equal(echo.signal, 0);
    assert_int_equal(step(&run, signalled(SIGINT, 2)).ending, ENDING_KILL);
    assert_true(step(&run, signalled(SIGINT, 3)).drops_output);
    assert_outcome(&run, 130, "interrupted by SIGINT");
}

TEST(a_write_error_is_said_once_and_lets_the_job_finish)
{
    struct lifecycle run = start(END_IF_NEEDED, 1);
    struct actions actions = step(&run, event_of(EVENT_WRITE_FAILED, 0));
    assert_int_equal(actions.ending, ENDING_NONE);
    assert_string_equal(actions.notice.text, "trouble");
    assert_string_equal(step(&run, event_of(EVENT_WRITE_FAILED, 0)).notice.text, "");
    assert_int_equal(step(&run, exited(0, 0)).ending, ENDING_FAILURE);
    assert_outcome(&run, 1, NULL);
}

/* Something that goes wrong while RANK still runs. */
static struct run_event random_abnormal_exit(uint32_t rank)
{
    static const enum run_event_type others[] = {EVENT_RANK_FAILED, EVENT_FENCE_BROKEN,
                                                 EVENT_FAILED,      EVENT_TIMED_OUT,
                                                 EVENT_READER_GONE, EVENT_WRITE_FAILED};
    switch (random_below(12)) {
    case 0:
        return exited(rank, 1 + (int)random_below(255));
    case 1:
        return exited_in_mpi(rank, (int)random_below(2));
    case 2:
        return killed(rank, 1 + (int)random_below(31));
    case 3:
        return signalled(SIGINT, rank);
    case 4:
        return event_of(EVENT_SIGNALLED, SIGTERM);
    case 5:
        return event_of(EVENT_RANK_ABORTED, 128 << random_below(3));
    default:
        return event_of(others[random_below(COUNT_OF(others))], 0);
    }
}

PROPERTY(every_job_ends_and_succeeds_only_if_nothing_went_wrong)
{
    uint32_t ranks = 1 + random_below(6);
    struct lifecycle run = start(random_below(END_NEVER + 1), (int)ranks);
    bool went_wrong = false;
    bool explained = false;
    enum ending ending = ENDING_NONE;
    for (uint32_t rank = 0; rank < ranks;) {
        bool goes_wrong = random_below(3) == 0;
        struct run_event event = goes_wrong ? random_abnormal_exit(rank) : exited(rank, 0);
        went_wrong |= goes_wrong;
        rank += event.type == EVENT_RANK_ENDED;
        struct actions actions = step(&run, event);
        explained |= actions.notice.text[0] || run.verdict.text[0];
        if (actions.ending != ENDING_NONE) {
            assert_true(actions.ending > ending);
            ending = actions.ending;
        }
    }
    lifecycle_free(&run);
    assert_int_not_equal(ending, ENDING_NONE);
    assert_int_equal(ending == ENDING_SUCCESS, !went_wrong);
    assert_in_range(run.status, went_wrong ? 1 : 0, went_wrong ? 255 : 0);
    assert_int_equal(explained, went_wrong);
}
