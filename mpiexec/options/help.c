#include "mpiexec/options/help.h"

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/options/options.h"

#include <stdlib.h>
#include <string.h>

#define USAGE "Usage: mpiexec [OPTION]... PROGRAM [ARG]... [: [OPTION]... PROGRAM [ARG]...]...\n"

enum {
    SUMMARY_COLUMN = 24,
    HELP_COLUMN = 30,
    LINE_WIDTH = 80,
};

/* The caller frees the result. */
static char *join_topics(const char *separator)
{
    struct buffer text = {0};
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->topic)
            buffer_printf(&text, "%s%s", option->topic, separator);
    }
    buffer_printf(&text, "all");
    return text.data;
}

static bool is_in_topic(const struct option_spec *group, const char *topic)
{
    return strcasecmp(topic, "all") == 0 || strcasecmp(topic, group->topic) == 0;
}

int parse_help(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    config->action = ACTION_HELP;
    if (!words[0] || words[0][0] == '-')
        return 0;
    config->help_topic = words[0];
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->topic && is_in_topic(option, words[0]))
            return 1;
    }
    char *topics = join_topics(", ");
    error_set(err, "there is no topic '%s'; choose from %s", text_excerpt(bytes_of(words[0])).text,
              topics);
    free(topics);
    /* Whoever types "-h HOST PROGRAM" wants to run the program. */
    return words[1] ? error_advise(err, "for hosts, use -H") : -1;
}

static struct bytes first_spelling(const struct option_spec *option)
{
    return (struct bytes){option->spellings, strcspn(option->spellings, ",")};
}

static void describe(const struct option_spec *option, struct buffer *text)
{
    buffer_printf(text, "%s", option->help);
    struct bytes first = first_spelling(option);
    const char *separator = " Also read from ";
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        if (bytes_equal(bytes_of(variable->option), first)) {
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

static void write_summary(FILE *out)
{
    fputs(USAGE "Run an MPI job on this machine, on other hosts or in a scheduler's allocation.\n\n"
                "  mpiexec -n 4 ./app\n"
                "  mpiexec -hosts node1,node2 -ppn 8 -bind-to core ./app input.dat\n"
                "  mpiexec -n 1 ./manager : -n 15 ./worker\n\n",
          out);
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (!option->summary)
            continue;
        struct bytes name = first_spelling(option);
        int column =
            fprintf(out, "  %.*s %s", (int)name.len, name.data, option->value ? option->value : "");
        write_wrapped(out, column, SUMMARY_COLUMN, bytes_of(option->summary));
        fputc('\n', out);
    }
    char *topics = join_topics(", ");
    fputs("\nFor more, use --help TOPIC, with one of these topics:\n", out);
    write_wrapped(out, 0, 2, bytes_of(topics));
    fputc('\n', out);
    free(topics);
}

static void write_option(const struct option_spec *option, FILE *out)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s%s%s", option->spellings, option->only_after_equals ? "" : " ",
                  option->value ? option->value : "");
    int column = write_wrapped(out, 0, 2, buffer_bytes(&text));
    buffer_resize(&text, 0);
    describe(option, &text);
    write_wrapped(out, column + 2 > HELP_COLUMN ? LINE_WIDTH : column, HELP_COLUMN,
                  buffer_bytes(&text));
    fputc('\n', out);
    buffer_free(&text);
}

void help_write_usage(const char *topic, FILE *out)
{
    if (!topic) {
        write_summary(out);
        return;
    }
    fputs(USAGE "Options take one dash or two, and \"=VALUE\" or \" VALUE\".\n", out);
    bool is_wanted = false;
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (option->heading)
            is_wanted = is_in_topic(option, topic);
        if (is_wanted && option->heading)
            fprintf(out, "\n%s:\n", option->heading);
        if (is_wanted)
            write_option(option, out);
    }
}

/* Tools such as Horovod pick a dialect by looking for a launcher's name in this text. */
void help_write_version(FILE *out)
{
    fputs("mpiexec (" PACKAGE_NAME ") " PACKAGE_VERSION "\n"
          "Takes the command line of MPICH's HYDRA launcher.\n",
          out);
}

static void write_parts(FILE *out, const char *heading, bool is_built)
{
    static const struct {
        const char *name;
        bool is_built;
    } parts[] = {
        {"PMIx", HAVE_PMIX},
        {"libsodium", HAVE_SODIUM},
        {"munge", HAVE_MUNGE},
        {"elfutils", HAVE_ELFUTILS},
        {"Jansson", HAVE_JANSSON},
        {"libfabric", HAVE_FABRIC},
        {"Expat", HAVE_EXPAT},
        {"Fortran", HAVE_FORTRAN},
        {"--embedded-mpi", HAVE_EMBEDDED_MPI && HAVE_GLIBC},
    };
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].is_built == is_built)
            buffer_printf(&names, " %s", parts[i].name);
    }
    if (names.len > 0)
        fprintf(out, "%s:%s\n", heading, names.data);
    buffer_free(&names);
}

void help_write_info(FILE *out)
{
    help_write_version(out);
    fprintf(out,
            "Launchers: ssh rsh fork%s\n"
            "Allocations: slurm pbs lsf sge cobalt ll\n"
            "Interfaces: PMI-1 PMI-2%s\n"
            "Topology: hwloc\n",
            HAVE_SODIUM ? " slurm pbs pbsdsh lsf sge" : "", HAVE_PMIX ? " PMIx" : "");
    write_parts(out, "Built with", true);
    write_parts(out, "Built without", false);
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
            fprintf(out, ".SS %s (\\-\\-help %s)\n", option->heading, option->topic);
        write_roff(out, ".TP\n\\fB", option->spellings);
        if (option->value)
            write_roff(out, option->only_after_equals ? "\\fI" : " \\fI", option->value);
        struct buffer text = {0};
        describe(option, &text);
        write_roff(out, "\\fR\n", text.data);
        fputc('\n', out);
        buffer_free(&text);
    }
}

void help_write_spellings(FILE *out)
{
    char *topics = join_topics("|");
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        const char *value = option->parse == parse_help ? topics : option->value;
        if (option->only_after_equals) /* the next word is completed as after a flag */
            value = NULL;
        for (struct bytes rest = bytes_of(option->refused ? "" : option->spellings);
             rest.len > 0;) {
            struct bytes spelling = options_next_spelling(&rest);
            fprintf(out, "        [%.*s]='%s'\n", (int)spelling.len, spelling.data,
                    value ? value : "");
        }
    }
    free(topics);
}
