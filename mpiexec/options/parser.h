/* parser: fills a job_config from words, which come from a command line, a file or a variable.
 * Which of those are read, and in which order, is left to job_config.c. */
#pragma once

#include "base/table.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/options/options.h"

struct parser {
    struct job_config *config;
    bool in_file;
    bool segment_is_full; /* it has its program, so whatever comes next begins another */
    bool after_programs;  /* a file has given some, and no colon has followed it */
    size_t first_in_file; /* the segment of the first of those */
    struct table *texts;  /* by path: a buffer for each file so far. NULL: open no file */
    struct table given;   /* by option: where an option of the whole job last got a value */
};

/* Gives CONFIG its first segment. */
void parser_init(struct parser *parser, struct job_config *config);
void parser_free(struct parser *parser);

/* The job_config borrows WORDS, which end with NULL. */
int parser_read_words(struct parser *parser, char *const *words, struct error *err);
int parser_read_file(struct parser *parser, const char *path, struct error *err);

/* TEXT is the contents of the file PATH, which errors name with a line. */
int parser_read_text(struct parser *parser, struct bytes text, const char *path, struct error *err);

/* As if OPTION had been given with VALUE, which is copied. Errors begin with SOURCE. */
int parser_set(struct parser *parser, const struct option_spec *option, const char *value,
               const char *source, struct error *err);

/* The same for the option that VARIABLE stands for. If VALUE is false, a flag is left out or gives
 * way to its opposite. */
int parser_set_variable(struct parser *parser, const struct option_variable *variable,
                        const char *value, struct error *err);

/* What has been read so far becomes defaults, which later words may contradict. */
void parser_end_defaults(struct parser *parser);
