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
    bool bare;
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
static const char *current = "";
static uint64_t random_state;
static struct block *blocks;

void case_register(const char *file, const char *name, void (*run)(void), int min_ranks, bool bare)
{
    CHECK(case_count < CASES_MAX);
    cases[case_count++] = (struct test_case){file, name, run, min_ranks, bare};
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

static bool is_chosen(const struct test_case *test, char **names)
{
    for (; *names; names++) {
        char folder[256];
        char file[256];
        snprintf(folder, sizeof folder, "tests/mpi/%s/", *names);
        snprintf(file, sizeof file, "/%s.c", *names);
        if (strcmp(test->name, *names) == 0 || strstr(test->file, folder) ||
            strstr(test->file, file))
            return true;
    }
    return false;
}

static int run_bare(const char *name, const char *argument)
{
    case_argument = argument;
    for (int i = 0; i < case_count; i++) {
        if (cases[i].bare && strcmp(cases[i].name, name) == 0) {
            run_case(&cases[i]);
            return 0;
        }
    }
    case_fail(__FILE__, __LINE__, "there is no bare case %s", name);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "--bare") == 0)
        return run_bare(argv[2], argv[3]);

    int wanted = getenv("VOLLEY_TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    CHECK(provided >= wanted);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    int passed = 0;
    for (int i = 0; i < case_count; i++) {
        if (cases[i].bare || size < cases[i].min_ranks || !is_chosen(&cases[i], argv + 1))
            continue;
        run_case(&cases[i]);
        MPI_Barrier(WORLD);
        passed++;
    }
    MPI_Finalize();
    if (rank == 0)
        printf("%d cases passed on %d ranks\n", passed, size);
    return passed == 0;
}
