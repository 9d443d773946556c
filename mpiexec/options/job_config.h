/* job_config: what the user asked for, on the command line, in the environment and in files. */
#pragma once

#include "base/strings.h"
#include "bootstrap/launcher.h"
#include "job/spec.h"
#include "mpiexec/options/output_style.h"

#include <stdint.h>

enum inheritance {
    INHERIT_UNSAID,
    INHERIT_ALL,
    INHERIT_NONE,
};

/* One part of the command line between colons: a program and the options before it. */
struct command_segment {
    uint32_t ranks;    /* 0: not said */
    const char *sizes; /* -soft: the numbers of ranks that will do */
    const char *hosts;
    const char *wdir;
    const char *path;
    int inheritance;       /* an enum inheritance */
    struct strings listed; /* NAME=VALUE, picked from our environment by -envlist */
    struct strings env;    /* NAME=VALUE */
    struct strings psets;
    struct strings argv;
};

enum host_order {
    ORDER_AS_LISTED,
    ORDER_ASCENDING, /* by slots */
    ORDER_DESCENDING,
};

/* What a rank's failure does to the others. */
enum failure_policy {
    END_IF_NEEDED, /* ended if it crashed or they need it */
    END_ALWAYS,
    END_NEVER, /* unless they wait for it in a fence */
};

enum job_config_action {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_INFO,
    ACTION_INSPECT,
};

/* What the user's words say about the launcher that they were written for. */
struct dialect_signs {
    int named;               /* by --dialect; DIALECT_COUNT: not said */
    enum dialect of_options; /* the only launcher that has one of the options */
    enum dialect likely;     /* from weaker signs, which yield to the program's MPI library */
};

/* An option on the command line, with its values. */
struct given_option {
    const struct option_spec *option;
    char *const *words;
    size_t word_count;
};

/* Its strings point into argv, the environment or `owned`. */
struct job_config {
    int action;             /* an enum job_config_action */
    const char *help_topic; /* or NULL */
    uint32_t inspected;     /* the id of an mpiexec or a Slurm job, or 0 for the only one */
    struct command_segment *segments;
    size_t segment_count;
    struct command_segment all; /* -genv and its like */
    struct strings owned;
    const char *config_file; /* until it has been read */
    struct strings tune_files;
    struct given_option *given;
    size_t given_count;

    int starts_pool; /* the first segment's program, if it has one, is the pool's command */
    const char *task_file;
    const char *task_logs; /* a directory, or NULL */
    int resumes;

    struct dialect_signs signs;
    enum dialect dialect; /* chosen once all has been read */

    const char *host_file;
    bool is_machine_file; /* it was named so, which to Intel MPI means a rank for each line */
    const char *default_host_file;
    const char *default_hosts; /* from the file of defaults; the hostfile above goes first */
    const char *local_name;
    int skip_local;
    int host_order;          /* an enum host_order */
    uint32_t ranks_per_node; /* 0: not said */
    bool has_ppn_option;     /* on the command line */
    uint32_t host_count;     /* 0: all */
    const char *slot_object; /* "core" or "hwthread", if -ppn asks for a slot for each */
    int by_node;
    int no_oversubscribe;
    const char *rank_map;
    const char *rank_file;

    const char *scheduler;       /* NULL: detect it */
    enum launcher_kind launcher; /* LAUNCHER_KIND_COUNT: the scheduler's, or ssh */
    const char *launcher_exec;   /* NULL: the launcher's own command */
    struct strings launcher_args;
    struct strings ssh_args;     /* like them, but never for a scheduler's command */
    struct strings remote_shell; /* Open MPI's, with its options; it may become launcher_exec */
    char *srun_args;             /* Open MPI's, which may become launcher_args */
    int forward_x11;
    const char *interface;
    const char *ports;
    int no_munge;
    uint32_t fanout;

    double timeout; /* 0: none */
    double grace;   /* negative: not said */
    int all_stacks;
    int no_crash_stacks;
    double deadlock_after;     /* 0: never */
    double end_deadlock_after; /* 0: never; negative: not given */
    double node_timeout;
    double launch_timeout;
    int policy; /* an enum failure_policy */

    struct strings binding;       /* settings for policy_parse */
    size_t default_binding_count; /* so many of the first items are not from the command line */
    int count_threads;
    int report_bindings;
    int dry_run;

    const char *stdin_ranks; /* a list, "all" or "none" */
    struct output_style output;
    int print_slots;
    int print_map;
    int print_exit_codes;
    int verbose;
    uint32_t trace_topics; /* a bit for each enum trace_topic */
    const char *report;    /* a file */
    const char *profile;   /* a file for the page, "" for none, or NULL without the option */

    const char *prefix;
    const char *limits;
    const char *universe;
    const char *error_handler;
    const char *memory_kinds;
    int hide_host_name;
    int open_mpi_variables;
    int ml_env;
    int bcast;
    bool debugged; /* a debugger has started us */
    int embedded_mpi;
    const char *platform; /* the file of --simulate, or NULL */
    double cpu_scale;
    int pmix_eager;
    const char *pmix_library;
    int pmi_port;
    struct singleton {
        uint32_t port; /* 0 unless a program started us */
        uint32_t pid;
    } singleton;
};

/* Sets the defaults. There is no segment yet. */
void job_config_init(struct job_config *config);

/* Reads Open MPI's files, the user's file of defaults, variables, MCA parameters and then ARGV;
 * later ones win. CONFIG needs freeing whatever the result. */
int job_config_parse(struct job_config *config, char **argv, struct error *err);

/* The same with ARGV alone, and with no file opened. */
int job_config_parse_words(struct job_config *config, char **argv, struct error *err);
void job_config_free(struct job_config *config);

/* A copy of TEXT that lasts as long as CONFIG. */
char *job_config_keep(struct job_config *config, const char *text);

/* The seconds between a signal that ends the job and SIGKILL. */
double job_config_grace(const struct job_config *config);
