#include "tests/mpi/case.h"

#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CASES_MAX = 1024
};

struct test_case {
    const char *file;
    const char *name;
    void (*run)(void);
    int min_ranks;
    enum case_kind kind;
    bool is_chosen;
};

struct block {
    struct block *next;
    max_align_t data[];
};

int rank;
int size;
const char *case_argument;
char case_error_text[MPI_MAX_ERROR_STRING];

static struct test_case cases[CASES_MAX];
static int case_count;
static const char *current = "no case";
static uint64_t random_state;
static struct block *blocks;

void case_register(const char *file, const char *name, void (*run)(void), int min_ranks,
                   enum case_kind kind)
{
    CHECK(case_count < CASES_MAX);
    cases[case_count++] = (struct test_case){file, name, run, min_ranks, kind, .is_chosen = false};
}

void case_fail(const char *file, int line, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s, rank %d of %d: %s\n", file, line, current, rank, size, text);
    _exit(1);
}

void case_check_equal(const char *file, int line, const char *what, int64_t actual,
                      int64_t expected)
{
    if (actual != expected)
        case_fail(file, line, "%s is %ld, not %ld", what, (long)actual, (long)expected);
}

static void set_handlers(MPI_Errhandler handler)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_set_errhandler(WORLD, handler);
}

void case_let_errors_return(void)
{
    set_handlers(MPI_ERRORS_RETURN);
}

void case_check_failure(const char *file, int line, int code, int class)
{
    set_handlers(MPI_ERRORS_ARE_FATAL);
    int actual;
    int length;
    MPI_Error_class(code, &actual);
    MPI_Error_string(code, case_error_text, &length);
    if (actual != class)
        case_fail(file, line, "the class is %d, not %d: %s", actual, class, case_error_text);
}

void case_check_message(const char *file, int line, const char *call, const char *words)
{
    size_t length = strcspn(call, "(");
    if (strncmp(case_error_text, call, length) != 0 || case_error_text[length] != ':' ||
        !strstr(case_error_text + length, words))
        case_fail(file, line, "the message is \"%s\"", case_error_text);
}

uint32_t random_below(uint32_t limit)
{
    return hash_scramble(++random_state) % limit;
}

void *case_allocate(size_t count, size_t element_size)
{
    struct block *block = calloc(1, sizeof *block + count * element_size);
    CHECK(block);
    block->next = blocks;
    blocks = block;
    return block->data;
}

static void run_case(const struct test_case *test)
{
    const char *seed = getenv("VOLLEY_TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 10) << 32 : 0;
    for (const char *letter = test->name; *letter; letter++)
        random_state = hash_add(random_state, *letter);
    current = test->name;
    test->run();
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

static int thread_level(void)
{
    return getenv("VOLLEY_TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
}

static void start_mpi(int *argc, char ***argv, int level)
{
    int provided;
    MPI_Init_thread(argc, argv, level, &provided);
    CHECK(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

void case_start_mpi(void)
{
    start_mpi(NULL, NULL, thread_level());
}

static int run_alone(const char *name)
{
    for (const struct test_case *test = cases; test < cases + case_count; test++) {
        if (test->kind == CASE_PLAIN || strcmp(test->name, name) != 0)
            continue;
        if (test->kind == CASE_THREADED)
            start_mpi(NULL, NULL, MPI_THREAD_MULTIPLE);
        run_case(test);
        if (test->kind == CASE_THREADED)
            MPI_Finalize();
        return 0;
    }
    case_fail(__FILE__, __LINE__, "there is no bare case %s", name);
}

/* NAME may be that of a case, of its file or of its chapter. */
static void choose(const char *name)
{
    char folder[256];
    char file[256];
    snprintf(folder, sizeof folder, "tests/mpi/%s/", name);
    snprintf(file, sizeof file, "/%s.c", name);
    bool found = false;
    for (struct test_case *test = cases; test < cases + case_count; test++) {
        if (test->kind == CASE_BARE)
            continue;
        if (strcmp(test->name, name) == 0 || strstr(test->file, folder) || strstr(test->file, file))
            found = test->is_chosen = true;
    }
    if (!found)
        case_fail(__FILE__, __LINE__, "there is no case, file or chapter %s", name);
}

static bool can_run(const struct test_case *test)
{
    return size >= test->min_ranks &&
           (test->kind != CASE_THREADED || thread_level() == MPI_THREAD_MULTIPLE);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "--bare") == 0) {
        case_argument = argv[3];
        return run_alone(argv[2]);
    }

    start_mpi(&argc, &argv, thread_level());
    for (int i = 1; i < argc; i++)
        choose(argv[i]);
    int passed = 0;
    for (const struct test_case *test = cases; test < cases + case_count; test++) {
        if (!test->is_chosen || !can_run(test))
            continue;
        run_case(test);
        MPI_Barrier(WORLD);
        passed++;
    }
    MPI_Finalize();
    if (rank == 0)
        printf("%d cases passed on %d ranks\n", passed, size);
    return passed == 0;
}
