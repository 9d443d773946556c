#include "mpiexec/options/pattern.h"

#include <string.h>

int pattern_check(const char *pattern, struct error *err)
{
    for (const char *c = strchr(pattern, '%'); c; c = strchr(c + 2, '%')) {
        if (!c[1] || !strchr("rgGRhpstT%", c[1]))
            return error_set(
                err, "a pattern knows %%r, %%g, %%p, %%h, %%s, %%t and %%%%, but not %.2s", c);
    }
    return 0;
}

static void add_date(time_t date, struct buffer *out)
{
    char text[32];
    struct tm local;
    strftime(text, sizeof text, "%F %T", localtime_r(&date, &local));
    buffer_append(out, bytes_of(text));
}

static void add_field(char letter, const struct origin *origin, struct moment moment,
                      struct buffer *out)
{
    struct proc proc = origin->proc;
    if (letter == 'R' && proc.job > 0)
        buffer_printf(out, "%u,%u", proc.job, proc.rank);
    else if (letter == 'r' || letter == 'R')
        buffer_printf(out, "%u", proc.rank);
    else if (letter == 'g' || letter == 'G')
        buffer_printf(out, "%u", proc.job + (letter == 'G'));
    else if (letter == 'h')
        buffer_append(out, bytes_of(origin->host));
    else if (letter == 'p')
        buffer_printf(out, "%u", origin->node);
    else if (letter == 's')
        buffer_append(out, bytes_of(origin->stream == STREAM_STDOUT ? "stdout" : "stderr"));
    else if (letter == 't')
        buffer_printf(out, "%.3f", moment.seconds);
    else if (letter == 'T')
        add_date(moment.date, out);
    else
        buffer_append_char(out, letter);
}

void pattern_expand(const char *pattern, const struct origin *origin, struct moment moment,
                    struct buffer *out)
{
    for (const char *c = pattern; *c; c++) {
        if (*c == '%' && c[1])
            add_field(*++c, origin, moment, out);
        else
            buffer_append_char(out, *c);
    }
}
