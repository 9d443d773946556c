/* command_line: what mpiexec makes of a line of words, short of running anything. */
#pragma once

#include "mpiexec/placement/build_spec.h"
#include "tests/unit/check.h"

struct command_line {
    struct strings words;
    struct job_config config;
    struct placement placement;
    struct job_spec *spec;
    struct error err;
};

/* TEXT is the arguments, which single spaces separate. */
int command_line_parse(struct command_line *line, const char *text);

/* Also describes the job, on pretended nodes so that no name is looked up. */
int command_line_describe(struct command_line *line, const char *text);
void command_line_free(struct command_line *line);
