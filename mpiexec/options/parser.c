#include "mpiexec/options/parser.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/textfile.h"
#include "mpiexec/options/choose_dialect.h"
#include "mpiexec/options/shell_words.h"
#include "topology/policy/policy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    WORDS_MAX = 4 /* that any option takes */
};

struct earlier_value {
    size_t segment;
    bool in_file;
    struct bytes name; /* as the user spelled it */
    const char *value;
};

static void add_segment(struct job_config *config)
{
    config->segments =
        memory_grow(config->segments, config->segment_count, sizeof *config->segments);
    config->segments[config->segment_count++] = (struct command_segment){0};
}

static struct command_segment *open_segment(struct parser *parser)
{
    struct job_config *config = parser->config;
    if (parser->segment_is_full)
        add_segment(config);
    parser->segment_is_full = false;
    return &config->segments[config->segment_count - 1];
}

void parser_init(struct parser *parser, struct job_config *config)
{
    *parser = (struct parser){.config = config};
    add_segment(config);
}

void parser_free(struct parser *parser)
{
    table_free(&parser->given, free);
}

void parser_end_defaults(struct parser *parser)
{
    table_free(&parser->given, free);
    parser->config->has_ppn_option = false;
    parser->config->default_binding_count = parser->config->binding.count;
}

/* The segment that an option belongs to. One after a file of programs goes where one before the
 * file would. */
static size_t current_segment(const struct parser *parser)
{
    if (parser->after_programs)
        return parser->first_in_file;
    return parser->config->segment_count - (parser->segment_is_full ? 0 : 1);
}

static void *target_of(struct parser *parser, const struct option_spec *option)
{
    struct job_config *config = parser->config;
    size_t index = current_segment(parser);
    void *owner = config;
    if (option->scope == SCOPE_ALL || (option->scope == SCOPE_FIRST && index == 0))
        owner = &config->all;
    else if (option->scope != SCOPE_JOB)
        owner = parser->after_programs ? &config->segments[index] : open_segment(parser);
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

/* Now, while we can still say which variable or line the settings from FIRST on came from. */
static int check_binding(const struct job_config *config, size_t first, struct error *err)
{
    const struct strings *binding = &config->binding;
    if (first == binding->count)
        return 0;
    struct strings settings = {binding->items + first, binding->count - first};
    return policy_check(&settings, err);
}

int parser_set(struct parser *parser, const struct option_spec *option, const char *value,
               const char *source, struct error *err)
{
    struct job_config *config = parser->config;
    size_t settings = config->binding.count;
    char *values[] = {job_config_keep(config, value), NULL};
    if (apply(parser, option, values, err) < 0 || check_binding(config, settings, err) < 0)
        return error_prefix(err, "%s", source);
    return 0;
}

int parser_set_variable(struct parser *parser, const struct option_variable *variable,
                        const char *value, struct error *err)
{
    const struct option_spec *option = options_find(bytes_of(variable->option), err);
    if (!option->value && !text_is_true(value)) {
        if (!option->opposite)
            return 0;
        option = options_find(bytes_of(option->opposite), err);
    }
    char *whole = text_format("%s%s", variable->prefix ? variable->prefix : "", value);
    int result = parser_set(parser, option, whole, variable->name, err);
    free(whole);
    return result;
}

/* The command line may override a file that it names. */
static bool are_side_by_side(const struct earlier_value *a, const struct earlier_value *b)
{
    return a->segment == b->segment && a->in_file == b->in_file;
}

/* Whoever gives two programs different values expects each to get its own. For one program the
 * last value holds, as is usual, but not where a slip would move ranks. */
static int check_agreement(const struct option_spec *option, const struct earlier_value *before,
                           const struct earlier_value *now, struct error *err)
{
    if (!before || text_equal(before->value, now->value))
        return 0;
    struct excerpt earlier = text_excerpt(bytes_of(before->value));
    if (before->segment != now->segment && option->scope == SCOPE_JOB)
        return error_set(err, "it holds for the whole job, but is '%s' for an earlier program",
                         earlier.text);
    if (!are_side_by_side(before, now) || !option->once)
        return 0;
    error_set(err, "it contradicts %.*s %s", (int)before->name.len, before->name.data,
              earlier.text);
    if (options_spell("-c", now->name) || options_spell("-c", before->name))
        error_advise(err, "-c counts ranks, and --cpus-per-task gives each its CPUs");
    return -1;
}

/* Compares *VALUE with an earlier one of the option NAME, and may join the two. */
static int note_value(struct parser *parser, const struct option_spec *option, struct bytes name,
                      char **value, struct error *err)
{
    if (option->adds_up || !*value)
        return 0;
    const struct option_spec *key =
        option->same_as ? options_find(bytes_of(option->same_as), err) : option;
    struct earlier_value now = {current_segment(parser), parser->in_file, name, *value};
    struct earlier_value *before = table_get(&parser->given, KEY_OF(key));
    if (check_agreement(key, before, &now, err) < 0)
        return -1;
    if (!before) {
        before = memory_zeroed(1, sizeof *before);
        table_put(&parser->given, KEY_OF(key), before);
    } else if (key->joins && are_side_by_side(before, &now)) {
        now.value = *value = text_format("%s,%s", before->value, *value);
        strings_adopt(&parser->config->owned, *value);
    }
    *before = now;
    return 0;
}

static void note_given(struct job_config *config, struct given_option given)
{
    config->given = memory_grow(config->given, config->given_count, sizeof *config->given);
    config->given[config->given_count++] = given;
}

/* Returns how many words the option at the front of WORDS took, or -1. */
static int parse_option(struct parser *parser, char *const *words, struct error *err)
{
    char *equals = strchr(words[0], '=');
    struct bytes name = {words[0], strcspn(words[0], "=")};
    const struct option_spec *option = options_find(name, err);
    if (!option)
        return -1;
    dialect_note_option(&parser->config->signs, name);
    if (equals && !option->value && !option->refused)
        return error_set(err, "%.*s takes no value", (int)name.len, name.data);

    char *values[WORDS_MAX + 1] = {equals ? equals + 1 : NULL};
    size_t count = equals ? 1 : 0;
    for (char *const *word = words + 1; *word && count < WORDS_MAX && !option->only_after_equals;
         word++)
        values[count++] = *word;
    if (count == 0 && option->value && !option->optional)
        return error_set(err, "%s needs a value: %s", words[0], option->value);
    size_t settings = parser->config->binding.count;
    if (!option->value)
        values[0] = option->same_as ? (char *)option->preset : NULL;
    int taken = note_value(parser, option, name, &values[0], err);
    if (taken == 0)
        taken = apply(parser, option, values, err);
    if (taken < 0)
        return error_prefix(err, "%.*s", (int)name.len, name.data);
    if (check_binding(parser->config, settings, err) < 0)
        return -1;
    int word_count = equals ? MAX(taken, 1) : taken + 1;
    if (!parser->in_file)
        note_given(parser->config, (struct given_option){option, words, (size_t)word_count});
    return word_count;
}

/* Returns the words after the options, or NULL. */
static char *const *parse_options(struct parser *parser, char *const *words, struct error *err)
{
    while (*words && (*words)[0] == '-') {
        if (text_equal(*words, "--"))
            return words + 1;
        int taken = parse_option(parser, words, err);
        const char *file = parser->config->config_file;
        parser->config->config_file = NULL;
        if (taken < 0 || (file && parser_read_file(parser, file, err) < 0))
            return NULL;
        words += taken;
    }
    return words;
}

static bool is_colon(const char *word)
{
    return text_equal(word, ":");
}

/* Returns the words after the program and its arguments, or NULL. */
static char *const *parse_program(struct parser *parser, char *const *words, struct error *err)
{
    if (!*words || is_colon(*words))
        return words;
    if (parser->after_programs) {
        error_set(err, "'%s' follows a file of options that already names a program",
                  text_excerpt(bytes_of(*words)).text);
        error_advise(err, "to run both, put ':' between them");
        return NULL;
    }
    struct command_segment *segment = open_segment(parser);
    /* A colon in the command of a pool is for an mpiexec that the command runs. */
    for (; *words && (!is_colon(*words) || parser->config->starts_pool); words++)
        strings_add(&segment->argv, *words);
    parser->segment_is_full = true;
    return words;
}

int parser_read_words(struct parser *parser, char *const *words, struct error *err)
{
    for (;; words++) {
        words = parse_options(parser, words, err);
        words = words ? parse_program(parser, words, err) : NULL;
        if (!words)
            return -1;
        if (!*words)
            return 0;
        /* In a file a colon may also end a line; on the command line a program must follow. */
        parser->segment_is_full = true;
        parser->after_programs = false;
        if (!parser->in_file)
            open_segment(parser);
    }
}

static int parse_lines(struct parser *parser, struct bytes text, const char *path,
                       struct error *err)
{
    int result = 0;
    for (size_t next_line = 1; text.len > 0 && result == 0;) {
        size_t line = next_line;
        struct strings words = {0};
        text = textfile_without_mark(text);
        result = shell_words_split_line(&text, &words, &next_line, err);
        if (result == 0 && words.count > 0)
            result = parser_read_words(parser, words.items, err);
        if (result < 0)
            error_prefix(err, "%s:%zu", path, line);
        for (size_t i = 0; i < words.count; i++)
            strings_adopt(&parser->config->owned, words.items[i]);
        free(words.items);
    }
    return result;
}

int parser_read_text(struct parser *parser, struct bytes text, const char *path, struct error *err)
{
    if (textfile_check(text, path, err) < 0)
        return -1;
    if (!parser->after_programs)
        parser->first_in_file = current_segment(parser);
    parser->after_programs = false;
    parser->in_file = true;
    int result = parse_lines(parser, text, path, err);
    parser->in_file = false;
    parser->after_programs = parser->segment_is_full;
    return result;
}

int parser_read_file(struct parser *parser, const char *path, struct error *err)
{
    if (parser->in_file || !parser->texts)
        return error_set(err, "one file of options cannot name another");
    struct buffer *text = table_get(parser->texts, bytes_of(path));
    if (!text) {
        text = memory_zeroed(1, sizeof *text);
        table_put(parser->texts, bytes_of(path), text);
        if (textfile_read(text, path, "file of options", err) < 0)
            return -1;
    }
    return parser_read_text(parser, buffer_bytes(text), path, err);
}
