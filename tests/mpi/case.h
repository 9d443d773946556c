/* case: tests of the MPI runtime, as an MPI program that every rank runs.
 *
 *   mpiexec -n 3 cases NAME...     the cases of those chapters (folders), files or names
 *   cases --bare NAME [ARGUMENT]   one bare or threaded case
 *
 * A failed check says where it is, and aborts the job. */
#pragma once

#include "base/memory.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORLD MPI_COMM_WORLD

#ifdef VOLLEY_OMPI_ABI /* Its programs know no such class. */
#undef MPI_ERR_ERRHANDLER
#define MPI_ERR_ERRHANDLER MPI_ERR_ARG
#endif

/* In WORLD. Set before a case runs, or by case_start_mpi. */
extern int rank;
extern int size;

/* What follows a bare case's name, or NULL. */
extern const char *case_argument;

/* Runs with any number of ranks from MIN_RANKS on, and is skipped with fewer. MPI is initialised,
 * with MPI_THREAD_MULTIPLE if VOLLEY_TEST_THREADS is set, and errors are fatal. */
#define CASE(name, min_ranks) DEFINE_CASE(name, min_ranks, CASE_PLAIN)

/* The same, but needs MPI_THREAD_MULTIPLE, and is skipped without it. --bare provides it. */
#define THREADED_CASE(name, min_ranks) DEFINE_CASE(name, min_ranks, CASE_THREADED)

/* Runs in a job of its own, and initialises MPI by itself. */
#define BARE_CASE(name) DEFINE_CASE(name, 1, CASE_BARE)

/* For a bare case: initialises MPI as for any other. */
void case_start_mpi(void);

#define CHECK(condition) ((condition) ? (void)0 : case_fail(__FILE__, __LINE__, "%s", #condition))

#define CHECK_EQUAL(actual, expected)                                                              \
    case_check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))

/* CALL must return an error of CLASS. The default handler and WORLD's return during it. */
#define CHECK_FAILS(call, class)                                                                   \
    (case_let_errors_return(), case_check_failure(__FILE__, __LINE__, call, class))

/* The message must also begin with the name of CALL, which is written out, and hold WORDS. */
#define CHECK_REFUSED(call, class, words)                                                          \
    (CHECK_FAILS(call, class), case_check_message(__FILE__, __LINE__, #call, words))

/* The string of the error that CHECK_FAILS saw last. */
extern char case_error_text[MPI_MAX_ERROR_STRING];

/* The same numbers at every rank, as long as all draw alike. Each case starts from a seed of its
 * own, which VOLLEY_TEST_SEED changes. */
uint32_t random_below(uint32_t limit);

/* Zeroed, and freed when the case ends. */
void *case_allocate(size_t count, size_t element_size) __attribute__((returns_nonnull));

enum case_kind {
    CASE_PLAIN,
    CASE_THREADED,
    CASE_BARE,
};

#define DEFINE_CASE(name, min_ranks, kind)                                                         \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        case_register(__FILE__, #name, name, min_ranks, kind);                                     \
    }                                                                                              \
    static void name(void)

void case_register(const char *file, const char *name, void (*run)(void), int min_ranks,
                   enum case_kind kind);
_Noreturn void case_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void case_check_equal(const char *file, int line, const char *what, int64_t actual,
                      int64_t expected);
void case_let_errors_return(void);
void case_check_failure(const char *file, int line, int code, int class);
void case_check_message(const char *file, int line, const char *call, const char *words);
