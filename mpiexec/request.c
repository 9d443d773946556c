#include "mpiexec/request.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/textfile.h"
#include "mpiexec/options.h"
#include "mpiexec/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SPELLING_MAX = 40, /* longer than any option's */
    WORDS_MAX = 4,     /* that any option takes */
};

static struct bytes without_dashes(struct bytes word)
{
    for (int i = 0; i < 2 && word.len > 0 && word.data[0] == '-'; i++)
        word = bytes_after(word, 1);
    return word;
}

/* Edits that turn A into B, when case does not count. */
static size_t distance(struct bytes a, struct bytes b)
{
    size_t row[SPELLING_MAX + 1];
    a.len = MIN(a.len, SPELLING_MAX);
    b.len = MIN(b.len, SPELLING_MAX);
    for (size_t k = 0; k <= b.len; k++)
        row[k] = k;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t k = 1; k <= b.len; k++) {
            bool same = tolower((unsigned char)a.data[i]) == tolower((unsigned char)b.data[k - 1]);
            size_t best = MIN(diagonal + !same, MIN(row[k], row[k - 1]) + 1);
            diagonal = row[k];
            row[k] = best;
        }
    }
    return row[b.len];
}

/* Case matters only where two options differ in nothing else, as -n and -N do. */
static const struct option_spec *find_option(struct bytes word, struct error *err)
{
    struct bytes name = without_dashes(word);
    const struct option_spec *nearest = NULL;
    struct bytes nearest_spelling = {"", 0};
    size_t least = SIZE_MAX;
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        for (struct bytes rest = bytes_of(option->spellings); rest.len > 0;) {
            struct bytes spelling = bytes_split(&rest, ',');
            bytes_split(&rest, ' ');
            if (bytes_equal(without_dashes(spelling), name))
                return option;
            size_t edits = distance(name, without_dashes(spelling));
            if (edits < least) {
                least = edits;
                nearest = option;
                nearest_spelling = spelling;
            }
        }
    }
    if (least == 0)
        return nearest;
    error_set(err, "unknown option '%s'", text_excerpt(word).text);
    if (least <= (name.len + 1) / 3 + 1 && least < name.len)
        error_advise(err, "did you mean %.*s?", (int)nearest_spelling.len, nearest_spelling.data);
    else
        error_advise(err, "--help lists the options");
    return NULL;
}

struct parser {
    struct request *request;
    bool segment_is_full; /* it has its program, so whatever comes next begins another */
    bool in_file;
    bool may_open_files;
};

static void add_segment(struct request *request)
{
    request->segments =
        memory_grow(request->segments, request->segment_count, sizeof *request->segments);
    request->segments[request->segment_count++] = (struct segment){0};
}

static struct segment *open_segment(struct parser *parser)
{
    struct request *request = parser->request;
    if (parser->segment_is_full)
        add_segment(request);
    parser->segment_is_full = false;
    return &request->segments[request->segment_count - 1];
}

static void *target_of(struct parser *parser, const struct option_spec *option)
{
    struct request *request = parser->request;
    bool in_first = request->segment_count == 1 && !parser->segment_is_full;
    void *owner = request;
    if (option->scope == SCOPE_ALL || (option->scope == SCOPE_FIRST && in_first))
        owner = &request->all;
    else if (option->scope != SCOPE_JOB)
        owner = open_segment(parser);
    return (char *)owner + option->offset;
}

/* Returns how many of VALUES the option took, or -1. */
static int apply(struct parser *parser, const struct option_spec *option, char *const *values,
                 struct error *err)
{
    if (option->refused)
        return error_set(err, "%s", text_after(option->help, "Refused: "));
    void *target = target_of(parser, option);
    if (!option->parse) {
        *(int *)target = option->constant;
        return 0;
    }
    if (option->setting)
        strings_add(target, option->setting);
    if (option->value)
        return option->parse(target, values, err);
    return option->parse(target, (char *[]){(char *)option->preset, NULL}, err) < 0 ? -1 : 0;
}

/* Returns how many words the option at the front of WORDS took, or -1. */
static int parse_option(struct parser *parser, char *const *words, struct error *err)
{
    char *equals = strchr(words[0], '=');
    struct bytes name = {words[0], strcspn(words[0], "=")};
    const struct option_spec *option = find_option(name, err);
    if (!option)
        return -1;
    if (equals && !option->value && !option->refused)
        return error_set(err, "%.*s takes no value", (int)name.len, name.data);

    char *values[WORDS_MAX + 1] = {equals ? equals + 1 : NULL};
    size_t count = equals ? 1 : 0;
    for (char *const *word = words + 1; *word && count < WORDS_MAX; word++)
        values[count++] = *word;
    if (count == 0 && option->value)
        return error_set(err, "%s needs a value: %s", words[0], option->value);
    int taken = apply(parser, option, values, err);
    if (taken < 0)
        return error_prefix(err, "%.*s", (int)name.len, name.data);
    return equals ? taken : taken + 1;
}

static int parse_file(struct parser *parser, const char *path, struct error *err);

/* Returns the words after the options, or NULL. */
static char *const *parse_options(struct parser *parser, char *const *words, struct error *err)
{
    while (*words && (*words)[0] == '-') {
        if (text_equal(*words, "--"))
            return words + 1;
        int taken = parse_option(parser, words, err);
        const char *file = parser->request->config_file;
        parser->request->config_file = NULL;
        if (taken < 0 || (file && parse_file(parser, file, err) < 0))
            return NULL;
        words += taken;
    }
    return words;
}

static int parse_words(struct parser *parser, char *const *words, struct error *err)
{
    while ((words = parse_options(parser, words, err))) {
        bool has_program = *words && !text_equal(*words, ":");
        struct segment *segment = has_program ? open_segment(parser) : NULL;
        for (; segment && *words && !text_equal(*words, ":"); words++)
            strings_add(&segment->argv, *words);
        parser->segment_is_full |= has_program;
        if (!*words)
            return 0;
        /* In a file a colon may also end a line; on the command line a program must follow. */
        parser->segment_is_full = true;
        words++;
        if (!parser->in_file)
            open_segment(parser);
    }
    return -1;
}

static int parse_lines(struct parser *parser, struct bytes text, const char *path,
                       struct error *err)
{
    int result = 0;
    for (size_t next_line = 1; text.len > 0 && result == 0;) {
        size_t line = next_line;
        struct strings words = {0};
        result = words_split_line(&text, &words, &next_line, err);
        if (result == 0 && words.count > 0)
            result = parse_words(parser, words.items, err);
        if (result < 0)
            error_prefix(err, "%s:%zu", path, line);
        for (size_t i = 0; i < words.count; i++)
            strings_adopt(&parser->request->owned, words.items[i]);
        free(words.items);
    }
    return result;
}

static int parse_file(struct parser *parser, const char *path, struct error *err)
{
    if (parser->in_file || !parser->may_open_files)
        return error_set(err, "one file of options cannot name another");
    struct buffer text = {0};
    struct bytes contents;
    int result = textfile_read(&text, path, "file of options", err);
    if (result == 0)
        result = textfile_contents(buffer_bytes(&text), path, &contents, err);
    parser->in_file = true;
    if (result == 0)
        result = parse_lines(parser, contents, path, err);
    parser->in_file = false;
    buffer_free(&text);
    return result;
}

static int read_defaults(struct parser *parser, struct error *err)
{
    const char *named = getenv("HYDRA_CONFIG_FILE");
    const char *home = getenv("HOME");
    if (named && *named)
        return parse_file(parser, named, err);
    char *path = text_format("%s/.mpiexec.hydra.conf", home ? home : "");
    int result = home && access(path, F_OK) == 0 ? parse_file(parser, path, err) : 0;
    free(path);
    return result;
}

static int read_variable(struct parser *parser, const struct option_variable *variable,
                         const char *value, struct error *err)
{
    const struct option_spec *option = find_option(bytes_of(variable->option), err);
    const char *prefix = variable->prefix;
    if (!option->value && !(prefix ? strcasecmp(value, prefix) == 0 : text_is_true(value)))
        return 0;
    struct strings *owned = &parser->request->owned;
    strings_adopt(owned, text_format("%s%s", prefix ? prefix : "", value));
    if (apply(parser, option, (char *[]){owned->items[owned->count - 1], NULL}, err) < 0)
        return error_prefix(err, "%s", variable->name);
    return 0;
}

static int read_environment(struct parser *parser, struct error *err)
{
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        const char *value = getenv(variable->name);
        if (value && *value && read_variable(parser, variable, value, err) < 0)
            return -1;
    }
    return 0;
}

static int check_programs(const struct request *request, struct error *err)
{
    /* Status 0 would say that the program had run. */
    if (request->action != ACTION_RUN && request->segments[0].argv.count > 0)
        return error_set(err, "--help and --version take no program; for hosts, use -H");
    if (request->action != ACTION_RUN)
        return 0;
    if (request->singleton.port) {
        bool alone = request->segment_count == 1 && request->segments[0].argv.count == 0;
        return alone ? 0 : error_set(err, "-pmi_args takes no program");
    }
    for (size_t i = 0; i < request->segment_count; i++) {
        if (request->segments[i].argv.count > 0)
            continue;
        if (request->segment_count > 1)
            return error_set(err, "segment %zu of the command line names no program", i + 1);
        return error_set(err, "no program was given; try 'mpiexec -n 4 ./program', or --help");
    }
    return 0;
}

static int parse(struct request *request, char **argv, bool alone, struct error *err)
{
    *request = (struct request){
        .launcher = LAUNCHER_KIND_COUNT,
        .fanout = 32,
        .grace = -1,
        .node_timeout = 300,
        .launch_timeout = 60,
        .stdin_ranks = "0",
    };
    add_segment(request);
    struct parser parser = {.request = request, .may_open_files = !alone};
    if (!alone && (read_defaults(&parser, err) < 0 || read_environment(&parser, err) < 0))
        return -1;
    if (parse_words(&parser, *argv ? argv + 1 : argv, err) < 0)
        return -1;
    return check_programs(request, err);
}

int request_parse(struct request *request, char **argv, struct error *err)
{
    return parse(request, argv, false, err);
}

int request_parse_words(struct request *request, char **argv, struct error *err)
{
    return parse(request, argv, true, err);
}

static void free_segment(struct segment *segment)
{
    strings_free(&segment->listed);
    strings_free(&segment->env);
    strings_free(&segment->psets);
    strings_free(&segment->argv);
}

void request_free(struct request *request)
{
    for (size_t i = 0; i < request->segment_count; i++)
        free_segment(&request->segments[i]);
    free_segment(&request->all);
    strings_free(&request->owned);
    strings_free(&request->agent_args);
    strings_free(&request->binding);
    free(request->segments);
}
