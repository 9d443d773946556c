#include "mpiexec/options/help.h"

#include "base/buffer.h"
#include "config.h"
#include "mpiexec/options/options.h"

#include <string.h>

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 80,
};

static void describe(const struct option_spec *option, struct buffer *text)
{
    buffer_printf(text, "%s", option->help);
    size_t first_len = strcspn(option->spellings, ",");
    const char *separator = " Also read from ";
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        if (bytes_equal(bytes_of(variable->option), (struct bytes){option->spellings, first_len})) {
            buffer_printf(text, "%s%s", separator, variable->name);
            separator = ", ";
        }
    }
    if (*separator == ',')
        buffer_append_char(text, '.');
}

/* Goes on from COLUMN, and returns the column that it ends in. */
static int write_wrapped(FILE *out, int column, int indent, struct bytes text)
{
    while (text.len > 0) {
        struct bytes word = bytes_split(&text, ' ');
        if (column + 1 + (int)word.len > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column < indent ? indent - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", (int)word.len, word.data);
    }
    return column;
}

void help_write_usage(FILE *out)
{
    fputs("Usage: mpiexec [OPTION]... PROGRAM [ARG]... [: [OPTION]... PROGRAM [ARG]...]...\n"
          "Run an MPI job. Options take one dash or two, and \"=VALUE\" or \" VALUE\".\n",
          out);
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->heading)
            fprintf(out, "\n%s:\n", option->heading);
        struct buffer text = {0};
        buffer_printf(&text, "%s %s", option->spellings, option->value ? option->value : "");
        int column = write_wrapped(out, 0, 2, buffer_bytes(&text));
        buffer_resize(&text, 0);
        describe(option, &text);
        write_wrapped(out, column + 2 > HELP_COLUMN ? LINE_WIDTH : column, HELP_COLUMN,
                      buffer_bytes(&text));
        fputc('\n', out);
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

void help_write_info(FILE *out)
{
    help_write_version(out);
    fputs("Launchers: ssh rsh fork slurm pbs pbsdsh lsf sge\n"
          "Allocations: slurm pbs lsf sge cobalt ll\n"
          "Interfaces: PMI-1 PMI-2 PMIx\n"
          "Topology: hwloc\n",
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

void help_write_spellings(FILE *out)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        struct bytes rest = bytes_of(option->refused ? "" : option->spellings);
        while (rest.len > 0) {
            struct bytes spelling = bytes_split(&rest, ',');
            bytes_split(&rest, ' ');
            fprintf(out, "        [%.*s]='%s'\n", (int)spelling.len, spelling.data,
                    option->value ? option->value : "");
        }
    }
}
