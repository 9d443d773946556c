/* The allocations that list every host by name: in a file under PBS, Grid Engine, Cobalt and
 * LoadLeveler, and in a variable under LSF. A file with a line for each slot can be larger than any
 * hostfile, so it is never held in memory. */
#include "base/text.h"
#include "bootstrap/allocation/allocation_readers.h"
#include "bootstrap/hosts/textfile.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_LENGTH_MAX = 16 << 10
};

/* LINE is trimmed, and not empty. POSITION counts such lines, from 0. */
typedef int line_parser(struct allocation *allocation, struct bytes line, uint32_t position,
                        struct error *err);

/* Leaves *REST at the word after it. */
static struct bytes next_word(struct bytes *rest)
{
    struct bytes word = {rest->data, 0};
    while (word.len < rest->len && !isspace((unsigned char)word.data[word.len]))
        word.len++;
    *rest = bytes_trim(bytes_after(*rest, word.len));
    return word;
}

static int add_host_and_count(struct allocation *allocation, struct bytes *rest, uint32_t position,
                              struct error *err)
{
    struct bytes name = next_word(rest);
    uint32_t slots;
    if (hostlist_parse_slots(next_word(rest), &slots, err) < 0)
        return error_prefix(err, "after '%s'", text_excerpt(name).text);
    return allocation_add(allocation, name, slots, position, err);
}

static int parse_slot_line(struct allocation *allocation, struct bytes line, uint32_t position,
                           struct error *err)
{
    return allocation_add(allocation, line, 1, position, err);
}

/* A queue and a binding follow the count. */
static int parse_grid_engine_line(struct allocation *allocation, struct bytes line,
                                  uint32_t position, struct error *err)
{
    return add_host_and_count(allocation, &line, position, err);
}

static int read_lines(struct allocation *allocation, FILE *file, const char *path,
                      line_parser *parse, struct error *err)
{
    char text[LINE_LENGTH_MAX];
    uint32_t position = 0;
    for (size_t number = 1; fgets_unlocked(text, sizeof text, file); number++) {
        struct bytes line = bytes_of(text);
        bool is_whole = line.len > 0 && (text[line.len - 1] == '\n' || feof_unlocked(file));
        if (!is_whole)
            return error_set(err, "%s:%zu: the line is too long, or not text", path, number);
        if (number > SLOTS_MAX)
            return error_set(err, "%s has more than %d lines, which is the limit", path, SLOTS_MAX);
        line = textfile_without_mark(line);
        line = bytes_trim(bytes_split(&line, '#'));
        if (line.len > 0 && parse(allocation, line, position++, err) < 0)
            return error_prefix(err, "%s:%zu", path, number);
    }
    if (ferror(file))
        return error_from_errno(err, "cannot read %s", path);
    return allocation->hosts.count > 0 ? 0 : error_set(err, "%s names no host", path);
}

static int read_file(struct allocation *allocation, char *const *envp, const char *variable,
                     line_parser *parse, struct error *err)
{
    const char *path = allocation_variable(envp, variable);
    if (!path)
        return error_set(err, "%s is not set", variable);
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(err, "%s: cannot open %s", variable, path);
    int result = read_lines(allocation, file, path, parse, err);
    fclose(file);
    return result < 0 ? error_prefix(err, "%s", variable) : 0;
}

int allocation_read_node_file(struct allocation *allocation, char *const *envp,
                              const char *variable, struct error *err)
{
    return read_file(allocation, envp, variable, parse_slot_line, err);
}

int allocation_read_cobalt(struct allocation *allocation, char *const *envp, struct error *err)
{
    return allocation_read_node_file(allocation, envp, "COBALT_NODEFILE", err);
}

int allocation_read_loadleveler(struct allocation *allocation, char *const *envp, struct error *err)
{
    return allocation_read_node_file(allocation, envp, "LOADL_HOSTFILE", err);
}

int allocation_read_grid_engine(struct allocation *allocation, char *const *envp, struct error *err)
{
    return read_file(allocation, envp, "PE_HOSTFILE", parse_grid_engine_line, err);
}

int allocation_read_lsf(struct allocation *allocation, char *const *envp, struct error *err)
{
    const char *pairs = allocation_variable(envp, "LSB_MCPU_HOSTS");
    if (!pairs && allocation_variable(envp, "LSB_DJOB_HOSTFILE"))
        return allocation_read_node_file(allocation, envp, "LSB_DJOB_HOSTFILE", err);
    if (!pairs)
        return error_set(err, "LSB_MCPU_HOSTS is not set");
    struct bytes rest = bytes_trim(bytes_of(pairs));
    for (uint32_t position = 0; rest.len > 0; position++) {
        if (add_host_and_count(allocation, &rest, position, err) < 0)
            return error_prefix(err, "LSB_MCPU_HOSTS");
    }
    return allocation->hosts.count > 0 ? 0 : error_set(err, "LSB_MCPU_HOSTS names no host");
}
