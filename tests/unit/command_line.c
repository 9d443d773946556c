#include "tests/unit/command_line.h"

int command_line_parse(struct command_line *line, const char *text)
{
    *line = (struct command_line){0};
    strings_add(&line->words, "mpiexec");
    append_words(&line->words, text);
    return request_parse(&line->request, line->words.items, &line->err);
}

int command_line_describe(struct command_line *line, const char *text)
{
    if (command_line_parse(line, text) < 0)
        return -1;
    line->request.launcher = LAUNCHER_FORK;
    line->spec = describe_first_job(&line->request, &line->placement, &line->err);
    return line->spec ? 0 : -1;
}

void command_line_free(struct command_line *line)
{
    job_spec_destroy(line->spec);
    placement_free(&line->placement);
    request_free(&line->request);
    strings_free(&line->words);
}
