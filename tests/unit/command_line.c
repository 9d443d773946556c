#include "tests/unit/command_line.h"

int command_line_parse(struct command_line *line, const char *text)
{
    *line = (struct command_line){0};
    strings_add(&line->words, "mpiexec");
    append_words(&line->words, text);
    return job_config_parse(&line->config, line->words.items, &line->err);
}

int command_line_describe(struct command_line *line, const char *text)
{
    if (command_line_parse(line, text) < 0)
        return -1;
    line->config.launcher = LAUNCHER_FORK;
    line->spec = build_spec_first_job(&line->config, &line->placement, &line->err);
    return line->spec ? 0 : -1;
}

void command_line_free(struct command_line *line)
{
    job_spec_destroy(line->spec);
    placement_free(&line->placement);
    job_config_free(&line->config);
    strings_free(&line->words);
}
