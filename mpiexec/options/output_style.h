/* output_style: what the user wants done with the ranks' output, and the options of other
 * launchers that say so in a language of their own. */
#pragma once

#include "control/message.h"
#include "job/spec.h"
#include "mpiexec/options/option_values.h"

/* The names of the files that hold a copy of each rank's output. */
enum copy_layout {
    COPY_IN_DIRECTORY,   /* NAME/1/rank.3/stdout */
    COPY_WITHOUT_JOB_ID, /* NAME/rank.3/stdout */
    COPY_IN_FILES,       /* NAME.1.3.out */
};

/* Each text is NULL if there is none. */
struct output_style {
    const char *label;    /* a pattern, see pattern.h */
    const char *files[2]; /* patterns, in place of stdout and of stderr */
    const char *copy_name;
    enum copy_layout copy_layout;
    int copy_only; /* with a copy, nothing goes to the console */
    int timestamp;
    const char *ranks; /* a list of those whose output is wanted */
    int buffering;     /* an enum buffering */
    int merge_stderr;
    int raw;
};

/* Their target is the job_config. Open MPI's --output, --output-filename and --stream-buffering. */
option_parser parse_output, parse_output_directory, parse_stream_buffering;

/* The pattern for the lines of STREAM: the label, or else what MPICH's MPIEXEC_PREFIX_ variables
 * ask for, or else an empty one. The caller frees it. */
char *output_style_label(const struct output_style *style, enum stdio_stream stream);
