/*
 * mpi-bench: short timings of every family of calls, to be compared between MPI libraries.
 *
 *   mpicc -O2 -D_GNU_SOURCE -o mpi-bench *.c
 *   mpiexec -n 2 ./mpi-bench [-l] [-d] [-t SECONDS] [-w SECONDS] [GLOB]...
 *
 *   -l  list the rows; needs no mpiexec
 *   -d  report near and far cores apart (distance.c); for two bound ranks on one machine
 *   -t  time to spend on one row (default 0.1)
 *   -w  end the job if one row takes longer than this
 *
 * A row is called FAMILY/NAME:SIZE, and a glob may leave out the family, the size, or all but the
 * family. SIZE is in bytes, unless the family's file says that it counts something else. Each
 * line of output is "FAMILY/NAME[@DISTANCE] SIZE VALUE UNIT", with the value "wrong" if the check
 * of the result failed. The status is then 1, and it is 2 for bad usage.
 *
 * measure.c gives the method. The program needs MPI-3.1, at least two ranks, and a working
 * directory that they share.
 */
#include "bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NAME_BYTES = 96,
    SECONDS_MAX = 3600
};

static const struct family {
    const char *name;
    void (*rows)(void);
} families[] = {
    {"core", core_rows},         {"send", send_rows},           {"match", match_rows},
    {"type", type_rows},         {"coll", coll_rows},           {"icoll", icoll_rows},
    {"neighbor", neighbor_rows}, {"reduction", reduction_rows}, {"object", object_rows},
    {"rma", rma_rows},           {"window", window_rows},       {"io", io_rows},
};

int rank, ranks, peer;
bool leader;
MPI_Status *no_statuses = MPI_STATUSES_IGNORE;

static struct {
    bool list, distances;
    double budget, limit;
    char **globs; /* ends with NULL */
} options = {.budget = 0.1};

static struct {
    const char *family;
    int rows, wrong;
} progress;

static bool is_selected(const char *name, int size)
{
    char forms[5][NAME_BYTES];

    snprintf(forms[0], NAME_BYTES, "%s/%s:%d", progress.family, name, size);
    snprintf(forms[1], NAME_BYTES, "%s/%s", progress.family, name);
    snprintf(forms[2], NAME_BYTES, "%s:%d", name, size);
    snprintf(forms[3], NAME_BYTES, "%s", name);
    snprintf(forms[4], NAME_BYTES, "%s", progress.family);
    for (char **glob = options.globs; *glob; glob++)
        for (size_t i = 0; i < LENGTH(forms); i++)
            if (fnmatch(*glob, forms[i], 0) == 0)
                return true;
    return !options.globs[0];
}

static void report(const char *name, int size, enum metric metric, const struct timing *timing)
{
    static const char *const suffixes[DISTANCES] = {"", "@near", "@far"};
    static const char *const units[] = {"us", "us", "Mmsg/s", "GB/s"};

    if (!timing->correct)
        printf("%s/%s %d wrong %s\n", progress.family, name, size, units[metric]);
    for (int distance = 0; timing->correct && distance < DISTANCES; distance++) {
        double seconds = timing->seconds[distance];
        if (seconds == 0)
            continue;
        double rate = timing->window / seconds;
        const double values[] = {seconds * 1e6, seconds / 2 * 1e6, rate / 1e6, rate * size / 1e9};
        char label[NAME_BYTES];
        snprintf(label, sizeof label, "%s/%s%s", progress.family, name, suffixes[distance]);
        printf("%-44s %8d %12.4f %s\n", label, size, values[metric], units[metric]);
    }
    fflush(stdout);
}

void bench_rows(const char *name, const struct method *method, const void *variant,
                const int *sizes)
{
    for (; *sizes >= 0; sizes++) {
        if (!is_selected(name, *sizes))
            continue;
        progress.rows++;
        if (options.list) {
            printf("%s/%s:%d\n", progress.family, name, *sizes);
            continue;
        }
        alarm((unsigned)options.limit);
        struct timing timing = measure_row(method, variant, *sizes, options.budget);
        progress.wrong += !timing.correct;
        if (rank == 0)
            report(name, *sizes, method->metric, &timing);
    }
}

static int usage(const char *problem)
{
    if (rank == 0)
        fprintf(stderr,
                "mpi-bench: %s\nusage: mpi-bench [-l] [-d] [-t SECONDS] [-w SECONDS] [GLOB]...\n",
                problem);
    return 2;
}

static int run_families(void)
{
    for (size_t i = 0; i < LENGTH(families); i++) {
        progress.family = families[i].name;
        families[i].rows();
    }
    if (progress.rows == 0)
        return usage("no such row (-l lists them)");
    return progress.wrong > 0;
}

static bool parse_seconds(const char *text, double *seconds)
{
    char *end;

    *seconds = strtod(text, &end);
    return *seconds > 0 && *seconds <= SECONDS_MAX && !*end;
}

static bool parse_options(int argc, char **argv)
{
    bool valid = true;

    for (int option; valid && (option = getopt(argc, argv, "ldt:w:")) != -1;) {
        if (option == 'l')
            options.list = true;
        else if (option == 'd')
            options.distances = true;
        else if (option == 't')
            valid = parse_seconds(optarg, &options.budget);
        else
            valid = option == 'w' && parse_seconds(optarg, &options.limit);
    }
    options.globs = argv + optind;
    return valid;
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv))
        return usage("bad option or number of seconds");
    if (options.list)
        return run_families();

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    peer = rank ^ 1;
    leader = rank % 2 == 0;
    if (options.distances && ranks >= 2)
        distance_open();
    int status = ranks < 2 ? usage("needs at least two ranks") : run_families();
    MPI_Finalize();
    return status;
}
