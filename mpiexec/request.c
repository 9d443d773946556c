#include "mpiexec/request.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    /* Other launchers give -v a meaning, and it must not pass for a success that ran nothing. */
    if (least == 0 && !bytes_equal(name, bytes_of("v")))
        return nearest;
    error_set(err, "unknown option '%s'", text_excerpt(word).text);
    if (least <= (name.len + 1) / 3 + 1 && least > 0 && least < name.len)
        error_advise(err, "did you mean %.*s?", (int)nearest_spelling.len, nearest_spelling.data);
    else
        error_advise(err, "--help lists the options");
    return NULL;
}

static struct segment *last_segment(const struct request *request)
{
    return &request->segments[request->segment_count - 1];
}

static void add_segment(struct request *request)
{
    request->segments =
        memory_grow(request->segments, request->segment_count, sizeof *request->segments);
    request->segments[request->segment_count++] = (struct segment){0};
}

static void *target_of(struct request *request, const struct option_spec *option)
{
    void *owner = last_segment(request);
    if (option->scope == SCOPE_JOB)
        owner = request;
    else if (option->scope == SCOPE_ALL ||
             (option->scope == SCOPE_FIRST && request->segment_count == 1))
        owner = &request->all;
    return (char *)owner + option->offset;
}

/* Returns how many words the option at the front of WORDS took, or -1. */
static int parse_option(struct request *request, char **words, struct error *err)
{
    char *equals = strchr(words[0], '=');
    struct bytes name = {words[0], strcspn(words[0], "=")};
    const struct option_spec *option = find_option(name, err);
    if (!option)
        return -1;
    if (!option->value) {
        *(int *)target_of(request, option) = option->constant;
        return equals ? error_set(err, "%.*s takes no value", (int)name.len, name.data) : 1;
    }

    char *values[WORDS_MAX + 1] = {equals ? equals + 1 : NULL};
    size_t count = equals ? 1 : 0;
    for (char **word = words + 1; *word && count < WORDS_MAX; word++)
        values[count++] = *word;
    if (count == 0)
        return error_set(err, "%s needs a value: %s", words[0], option->value);
    if (option->setting)
        strings_add(target_of(request, option), option->setting);
    int taken = option->parse(target_of(request, option), values, err);
    if (taken < 0)
        return error_prefix(err, "%.*s", (int)name.len, name.data);
    return equals ? taken : taken + 1;
}

static int read_environment(struct request *request, struct error *err)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        char *values[] = {option->variable ? getenv(option->variable) : NULL, NULL};
        if (values[0] && *values[0] && option->parse(target_of(request, option), values, err) < 0)
            return error_prefix(err, "%s", option->variable);
    }
    return 0;
}

/* Returns the words after the segment's program and arguments, or NULL. */
static char **parse_segment(struct request *request, char **words, struct error *err)
{
    while (*words && (*words)[0] == '-') {
        if (text_equal(*words, "--")) {
            words++;
            break;
        }
        int taken = parse_option(request, words, err);
        if (taken < 0)
            return NULL;
        words += taken;
    }
    for (; *words && !text_equal(*words, ":"); words++)
        strings_add(&last_segment(request)->argv, *words);
    return words;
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

int request_parse(struct request *request, char **argv, struct error *err)
{
    *request = (struct request){.launcher = LAUNCHER_KIND_COUNT,
                                .fanout = 32,
                                .grace = -1,
                                .node_timeout = 300,
                                .launch_timeout = 60};
    add_segment(request);
    if (read_environment(request, err) < 0)
        return -1;
    char **words = *argv ? argv + 1 : argv;
    while ((words = parse_segment(request, words, err)) && *words) {
        add_segment(request);
        words++;
    }
    return words ? check_programs(request, err) : -1;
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
    strings_free(&request->agent_args);
    strings_free(&request->binding);
    free(request->segments);
}
