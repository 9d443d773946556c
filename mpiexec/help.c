#include "mpiexec/help.h"

#include "base/buffer.h"
#include "config.h"
#include "mpiexec/options.h"

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 80,
};

static void describe(const struct option_spec *option, struct buffer *text)
{
    buffer_printf(text, "%s", option->help);
    if (option->variable)
        buffer_printf(text, " Also read from %s.", option->variable);
}

static void write_wrapped(FILE *out, int column, struct bytes text)
{
    if (column + 2 > HELP_COLUMN)
        column = LINE_WIDTH;
    while (text.len > 0) {
        struct bytes word = bytes_split(&text, ' ');
        if (column + 1 + (int)word.len > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", (int)word.len, word.data);
    }
    fputc('\n', out);
}

void help_write_usage(FILE *out)
{
    fputs("Usage: mpiexec [OPTION]... PROGRAM [ARG]... [: [OPTION]... PROGRAM [ARG]...]...\n"
          "Run an MPI job. Options take one dash or two, and \"=VALUE\" or \" VALUE\".\n",
          out);
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->heading)
            fprintf(out, "\n%s:\n", option->heading);
        int column = fprintf(out, "  %s", option->spellings);
        if (option->value)
            column += fprintf(out, " %s", option->value);
        struct buffer text = {0};
        describe(option, &text);
        write_wrapped(out, column, buffer_bytes(&text));
        buffer_free(&text);
    }
}

/* Tools such as Horovod pick a dialect by looking for a launcher's name in this text. */
void help_write_version(FILE *out)
{
    fputs("mpiexec (" PACKAGE_NAME ") " PACKAGE_VERSION "\n"
          "Takes the command line of MPICH's HYDRA launcher.\n",
          out);
}

static void write_roff(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (; *text; text++) {
        if (*text == '-')
            fputc('\\', out);
        fputc(*text, out);
    }
}

void help_write_manual(FILE *out)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->heading)
            fprintf(out, ".SS %s\n", option->heading);
        write_roff(out, ".TP\n\\fB", option->spellings);
        if (option->value)
            write_roff(out, " \\fI", option->value);
        struct buffer text = {0};
        describe(option, &text);
        write_roff(out, "\\fR\n", text.data);
        fputc('\n', out);
        buffer_free(&text);
    }
}
