/* Spawns that fail, and jobs that end at different times. */
#include "tests/mpi/dynamic/children.h"
#include "tests/mpi/queries.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_spawn_fails(char *program, char **arguments, MPI_Info info, const char *reason)
{
    int codes[] = {MPI_SUCCESS, MPI_SUCCESS, MPI_SUCCESS, -1};
    MPI_Comm children;
    CHECK_FAILS(MPI_Comm_spawn(program, arguments, 3, info, 0, WORLD, &children, codes),
                MPI_ERR_SPAWN);
    CHECK(children == MPI_COMM_NULL);
    for (int i = 0; i < 3; i++)
        CHECK_EQUAL(codes[i], MPI_ERR_SPAWN);
    CHECK_EQUAL(codes[3], -1);
    if (!strstr(case_error_text, reason))
        case_fail(__FILE__, __LINE__, "\"%s\" lacks \"%s\"", case_error_text, reason);
}

CASE(a_program_that_cannot_start_is_an_error, 1)
{
    check_spawn_fails("/no/such/program", MPI_ARGV_NULL, MPI_INFO_NULL, "/no/such/program");
    MPI_Info info = info_with("wdir", "/no/such/directory");
    check_spawn_fails(own_program(), MPI_ARGV_NULL, info, "/no/such/directory");
    MPI_Info_free(&info);
    check_spawn_fails("true", (char *[]){"a\nb", NULL}, MPI_INFO_NULL, "newline");
}

/* The others are inside MPI_Init by then, or will be. */
BARE_CASE(child_of_which_one_dies)
{
    const char *own_rank = getenv("PMI_RANK");
    if (own_rank && strcmp(own_rank, "1") == 0)
        raise(SIGKILL);
    begin();
    CHECK(!"MPI_Init can return without that rank");
}

CASE(a_child_that_never_connects_is_an_error, 1)
{
    check_spawn_fails("true", MPI_ARGV_NULL, MPI_INFO_NULL, "exited with status 0");
    check_spawn_fails(own_program(), (char *[]){"--bare", "child_of_which_one_dies", NULL},
                      MPI_INFO_NULL, "killed by signal 9");
    MPI_Info info = info_with("timeout", "0.1");
    check_spawn_fails("sleep", (char *[]){"1000", NULL}, info, "time limit");
    MPI_Info_free(&info);
}

CASE(bad_arguments_of_the_root_fail_at_every_rank, 1)
{
    MPI_Comm children;
    CHECK_FAILS(
        MPI_Comm_spawn("true", NULL, rank ? 1 : -1, MPI_INFO_NULL, 0, WORLD, &children, NULL),
        MPI_ERR_ARG);
    CHECK_FAILS(MPI_Comm_spawn(NULL, NULL, 1, MPI_INFO_NULL, 0, WORLD, &children, NULL),
                MPI_ERR_ARG);
    CHECK_FAILS(MPI_Comm_spawn("true", NULL, 1, MPI_INFO_NULL, size, WORLD, &children, NULL),
                MPI_ERR_ROOT);
    MPI_Comm world = WORLD;
    CHECK_FAILS(MPI_Comm_disconnect(&world), MPI_ERR_COMM);
}

/* The argument says how both sides let go: "free" or "disconnect". A copy is freed in any case. */
static void let_go(MPI_Comm inter)
{
    MPI_Comm copy;
    MPI_Comm_dup(inter, &copy);
    MPI_Comm_free(&copy);
    if (strcmp(case_argument, "free") == 0)
        MPI_Comm_free(&inter);
    else
        MPI_Comm_disconnect(&inter);
}

BARE_CASE(child_that_leaves_a_file)
{
    let_go(begin());
    MPI_Finalize();
    FILE *file = fopen("finalised", "we");
    CHECK(file);
    fclose(file);
}

BARE_CASE(only_connected_children_are_held)
{
    begin();
    MPI_Comm child;
    MPI_Comm_spawn(own_program(),
                   (char *[]){"--bare", "child_that_leaves_a_file", (char *)case_argument, NULL}, 1,
                   MPI_INFO_NULL, 0, WORLD, &child, MPI_ERRCODES_IGNORE);
    let_go(child);
    bool is_held = strcmp(case_argument, "free") == 0;
    for (int waited = 0; waited < (is_held ? 30 : 3000) && access("finalised", F_OK) < 0; waited++)
        poll(NULL, 0, 10);
    CHECK_EQUAL(access("finalised", F_OK) < 0, is_held);
    MPI_Barrier(WORLD);
    MPI_Finalize();
}

/* The argument is KEY=VALUE. Prints why the spawn fails, and then makes one that does not. */
BARE_CASE(a_spawn_can_follow_one_that_failed)
{
    begin();
    const char *value = strchr(case_argument, '=') + 1;
    char *key = strndup(case_argument, value - 1 - case_argument);
    MPI_Info info = info_with(key, value);
    check_spawn_fails(own_program(), (char *[]){"--bare", "child_that_talks", NULL}, info, "");
    if (rank == 0)
        puts(case_error_text);
    MPI_Info_free(&info);
    free(key);
    MPI_Comm children = spawn_case("child_that_talks", 2, MPI_INFO_NULL, 0, WORLD);
    exercise(children, false);
    end(children);
}
