/* Spawns that succeed. */
#include "tests/mpi/dynamic/children.h"
#include "tests/mpi/queries.h"
#include "tests/mpi/usage.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

BARE_CASE(child_that_talks)
{
    MPI_Comm parents = begin();
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(parents, name, &length);
    CHECK(strcmp(name, "MPI_COMM_PARENT") == 0);
    exercise(parents, true);
    end(parents);
}

CASE(parents_and_children_talk, 1)
{
    MPI_Comm children = spawn_case("child_that_talks", 2, MPI_INFO_NULL, size - 1, WORLD);
    int count;
    MPI_Comm_remote_size(children, &count);
    CHECK_EQUAL(count, 2);
    exercise(children, false);
    MPI_Comm_disconnect(&children);
}

static void check_that_jobs_share_no_memory(MPI_Comm inter, int side)
{
    MPI_Comm all;
    MPI_Comm near;
    MPI_Comm near_in_job;
    MPI_Intercomm_merge(inter, side, &all);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near_in_job);
    int result;
    MPI_Comm_compare(near, near_in_job, &result);
    CHECK_EQUAL(result, MPI_CONGRUENT);
    MPI_Comm_free(&near_in_job);
    MPI_Comm_free(&near);
    MPI_Comm_disconnect(&all);
}

BARE_CASE(child_that_splits)
{
    MPI_Comm parents = begin();
    check_that_jobs_share_no_memory(parents, 1);
    end(parents);
}

CASE(jobs_share_no_memory, 1)
{
    MPI_Comm children = spawn_case("child_that_splits", 2, MPI_INFO_NULL, 0, WORLD);
    check_that_jobs_share_no_memory(children, 0);
    MPI_Comm_disconnect(&children);
}

static char *odd_arguments[] = {
    "--bare", "child_that_reports", "a b", " c ", "", "d=e", "f\\g", "endcmd", "%20", NULL,
};

static void check_odd_arguments(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    CHECK(file);
    char *word = NULL;
    size_t capacity = 0;
    CHECK(getdelim(&word, &capacity, '\0', file) > 0);
    for (char **expected = odd_arguments; *expected; expected++) {
        CHECK(getdelim(&word, &capacity, '\0', file) > 0);
        CHECK(strcmp(word, *expected) == 0);
    }
    CHECK(getc(file) == EOF);
    free(word);
    fclose(file);
}

struct report {
    int appnum;
    bool is_in_root;
};

BARE_CASE(child_that_reports)
{
    MPI_Comm parents = begin();
    int *appnum;
    int found;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &appnum, &found);
    CHECK(found);
    if (*appnum == 0)
        check_odd_arguments();
    char directory[2];
    struct report report = {*appnum, getcwd(directory, sizeof directory) != NULL};
    MPI_Allgather(&report, sizeof report, MPI_BYTE, NULL, 0, MPI_BYTE, parents);
    end(parents);
}

CASE(each_command_has_its_own_arguments_and_info, 1)
{
    char *folder = strdup(own_program());
    CHECK(folder);
    char *name = strrchr(folder, '/');
    *name++ = '\0';
    char *programs[] = {own_program(), name};
    char **arguments[] = {odd_arguments, (char *[]){"--bare", "child_that_reports", NULL}};
    MPI_Info infos[] = {info_with("wdir", "/"), info_with("path", folder)};
    int codes[3] = {-1, -1, -1};
    MPI_Comm children;
    if (rank == 0)
        MPI_Comm_spawn_multiple(2, programs, arguments, (int[]){1, 2}, infos, 0, WORLD, &children,
                                codes);
    else
        MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, 0, WORLD, &children, codes);
    struct report reports[3];
    MPI_Allgather(NULL, 0, MPI_BYTE, reports, sizeof reports[0], MPI_BYTE, children);
    for (int i = 0; i < 3; i++) {
        CHECK_EQUAL(codes[i], MPI_SUCCESS);
        CHECK_EQUAL(reports[i].appnum, i > 0);
    }
    CHECK(reports[0].is_in_root);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[1]);
    free(folder);
}

BARE_CASE(child_that_meets_all)
{
    MPI_Comm parent = begin();
    MPI_Comm all;
    MPI_Intercomm_create(WORLD, 0, parent, 0, 7, &all);
    exercise(all, true);
    MPI_Comm_disconnect(&all);
    end(parent);
}

/* First in a job of its own, the other ranks have never listened for TCP. */
CASE(ranks_meet_the_children_of_one_of_them, 1)
{
    MPI_Comm children = MPI_COMM_NULL;
    if (rank == 0)
        children = spawn_case("child_that_meets_all", 2, MPI_INFO_NULL, 0, MPI_COMM_SELF);
    MPI_Comm all;
    MPI_Intercomm_create(WORLD, 0, children, 0, 7, &all);
    exercise(all, false);
    MPI_Comm_disconnect(&all);
    if (rank == 0)
        MPI_Comm_disconnect(&children);
}

static MPI_Win expose(int *counter, MPI_Comm comm)
{
    MPI_Win win;
    MPI_Win_create(counter, sizeof *counter, sizeof *counter, MPI_INFO_NULL, comm, &win);
    return win;
}

/* Everyone adds to everyone's counter. */
static void use_window_of_both(MPI_Comm inter, bool high)
{
    MPI_Comm all;
    int count;
    int counter = 0;
    MPI_Intercomm_merge(inter, high, &all);
    MPI_Comm_size(all, &count);
    MPI_Win win = expose(&counter, all);
    for (int target = 0; target < count; target++) {
        int one = 1;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(target, win);
    }
    MPI_Win_free(&win);
    CHECK_EQUAL(counter, count);
    MPI_Comm_free(&all);
}

BARE_CASE(child_that_shares_a_window)
{
    MPI_Comm parents = begin();
    use_window_of_both(parents, true);
    end(parents);
}

/* The earlier window may have a thread that sleeps on its VCI when TCP is opened. */
CASE(a_window_spans_jobs, 1)
{
    int counter = 0;
    MPI_Win earlier = expose(&counter, WORLD);
    MPI_Comm children = spawn_case("child_that_shares_a_window", 2, MPI_INFO_NULL, 0, WORLD);
    use_window_of_both(children, false);
    MPI_Comm_disconnect(&children);
    MPI_Win_free(&earlier);
}

static void spawn_together(MPI_Comm inter, bool high)
{
    MPI_Comm all;
    MPI_Intercomm_merge(inter, high, &all);
    int count;
    MPI_Comm_size(all, &count);
    MPI_Comm youngest = spawn_case("child_that_talks", 1, MPI_INFO_NULL, count - 1, all);
    exercise(youngest, false);
    MPI_Comm_disconnect(&youngest);
    MPI_Comm_free(&all);
}

BARE_CASE(child_that_spawns)
{
    MPI_Comm parents = begin();
    spawn_together(parents, true);
    end(parents);
}

CASE(two_jobs_spawn_a_third, 1)
{
    MPI_Comm children = spawn_case("child_that_spawns", 1, MPI_INFO_NULL, 0, WORLD);
    spawn_together(children, false);
    MPI_Comm_disconnect(&children);
}

/* Each prints its rank in its job, its node, and the universe's size. */
BARE_CASE(child_that_says_where)
{
    MPI_Comm parents = begin();
    int *universe;
    int found;
    MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    printf("%d %s %d\n", rank, getenv("PMI_HOSTNAME"), found ? *universe : -1);
    exercise(parents, true);
    end(parents);
}

/* The argument is an info key and its value, as KEY=VALUE. */
BARE_CASE(child_that_shows_its_settings)
{
    MPI_Comm parents = begin();
    const char *names[] = {"A", "B", "OMPI_MCA_a", "VOLLEY_INITIAL_ERRHANDLER"};
    int *appnum;
    int known;
    cpu_set_t cpus;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &appnum, &known);
    CHECK(known && sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    printf("%d %s appnum=%d cpus=%d", rank, getenv("PMI_HOSTNAME"), *appnum, CPU_COUNT(&cpus));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            printf(" %s=%s", names[i], getenv(names[i]));
    puts("");
    end(parents);
}

/* The argument is KEY=VALUE;KEY=VALUE... */
BARE_CASE(spawn_with_settings)
{
    begin();
    MPI_Info info;
    MPI_Info_create(&info);
    char *pairs = strdup(case_argument);
    for (char *rest = pairs, *value; (value = strsep(&rest, ";"));) {
        const char *key = strsep(&value, "=");
        MPI_Info_set(info, key, value);
    }
    free(pairs);
    MPI_Comm children = spawn_case("child_that_shows_its_settings", 4, info, 0, WORLD);
    MPI_Info_free(&info);
    end(children);
}

BARE_CASE(spawn_with_info)
{
    begin();
    char *key = strdup(case_argument);
    CHECK(key);
    char *value = strchr(key, '=');
    *value++ = '\0';
    MPI_Info info = info_with(key, value);
    MPI_Comm children = spawn_case("child_that_says_where", 2, info, 0, WORLD);
    MPI_Info_free(&info);
    free(key);
    exercise(children, false);
    end(children);
}

BARE_CASE(long_series_of_spawns)
{
    begin();
    int after_first = 0;
    for (int round = 0; round < 60; round++) {
        MPI_Comm children = spawn_case("child_that_talks", 2, MPI_INFO_NULL, 0, WORLD);
        exercise(children, false);
        MPI_Comm_disconnect(&children);
        if (round == 0)
            after_first = count_descriptors();
    }
    CHECK(count_descriptors() < after_first + 30);
    MPI_Finalize();
}
