#include "mpiexec/options/output_style.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/options/job_config.h"

#include <stdlib.h>
#include <string.h>

enum directive {
    DIRECTIVE_TAG,
    DIRECTIVE_RANK,
    DIRECTIVE_TIMESTAMP,
    DIRECTIVE_MERGE,
    DIRECTIVE_DIRECTORY,
    DIRECTIVE_FILE,
    DIRECTIVE_RAW,
    DIRECTIVE_COPY,
    DIRECTIVE_NOCOPY,
    DIRECTIVE_NOJOBID,
    DIRECTIVE_UNKNOWN,
};

static const char *const directive_names[DIRECTIVE_UNKNOWN] = {
    [DIRECTIVE_TAG] = "tag",
    [DIRECTIVE_RANK] = "rank",
    [DIRECTIVE_TIMESTAMP] = "timestamp",
    [DIRECTIVE_MERGE] = "merge-stderr-to-stdout",
    [DIRECTIVE_DIRECTORY] = "directory",
    [DIRECTIVE_FILE] = "filename",
    [DIRECTIVE_RAW] = "raw",
    [DIRECTIVE_COPY] = "copy",
    [DIRECTIVE_NOCOPY] = "nocopy",
    [DIRECTIVE_NOJOBID] = "nojobid",
};

/* Case does not count, and a beginning is enough if only one name has it. */
static enum directive find_directive(struct bytes word)
{
    enum directive found = DIRECTIVE_UNKNOWN;
    size_t matches = 0;
    for (enum directive directive = 0; directive < DIRECTIVE_UNKNOWN; directive++) {
        if (strncasecmp(word.data, directive_names[directive], word.len) == 0) {
            found = directive;
            matches++;
        }
    }
    return matches == 1 ? found : DIRECTIVE_UNKNOWN;
}

static int keep_copy(struct job_config *config, struct bytes name, enum copy_layout layout,
                     struct error *err)
{
    if (name.len == 0)
        return error_set(err, "the name of the file or directory is missing");
    char *owned = text_from_bytes(name);
    strings_adopt(&config->owned, owned);
    config->output.copy_name = owned;
    config->output.copy_layout = layout;
    return 0;
}

/* TEXT is a name, or NAME=VALUE. */
static int obey(struct job_config *config, struct bytes text, struct error *err)
{
    struct output_style *style = &config->output;
    struct bytes value = text;
    struct bytes name = bytes_split(&value, '=');
    enum directive directive = find_directive(name);
    if (directive == DIRECTIVE_DIRECTORY)
        return keep_copy(config, value, COPY_IN_DIRECTORY, err);
    if (directive == DIRECTIVE_FILE)
        return keep_copy(config, value, COPY_IN_FILES, err);
    if (directive == DIRECTIVE_UNKNOWN || value.len > 0) {
        error_set(err, "we do not have '%s'", text_excerpt(text).text);
        return error_advise(err, "there are tag, rank, timestamp, merge, dir=NAME, file=NAME, "
                                 "nocopy, nojobid and raw; -prepend-pattern gives other labels");
    }
    if (directive == DIRECTIVE_TAG)
        style->label = "[%G,%r]<%s>: ";
    else if (directive == DIRECTIVE_RANK)
        style->label = "[%r]<%s>: ";
    else if (directive == DIRECTIVE_TIMESTAMP)
        style->timestamp = true;
    else if (directive == DIRECTIVE_MERGE)
        style->merge_stderr = true;
    else if (directive == DIRECTIVE_RAW)
        style->raw = true;
    else if (directive != DIRECTIVE_NOJOBID)
        style->copy_only = directive == DIRECTIVE_NOCOPY;
    else if (style->copy_name && style->copy_layout != COPY_IN_FILES)
        style->copy_layout = COPY_WITHOUT_JOB_ID;
    else
        return error_set(err, "nojobid must follow dir=NAME");
    return 0;
}

/* Commas separate directives, and a colon goes before a directive's qualifiers. */
static int obey_all(struct job_config *config, struct bytes list, struct error *err)
{
    while (list.len > 0) {
        for (struct bytes item = bytes_split(&list, ','); item.len > 0;) {
            if (obey(config, bytes_split(&item, ':'), err) < 0)
                return -1;
        }
    }
    return 0;
}

int parse_output(void *target, char *const *words, struct error *err)
{
    return obey_all(target, bytes_of(words[0]), err) < 0 ? -1 : 1;
}

/* The name may have colons of its own, as one with the time of day does. */
int parse_output_directory(void *target, char *const *words, struct error *err)
{
    struct bytes name = bytes_of(words[0]);
    struct bytes qualifiers = bytes_of("");
    const char *colon = strrchr(words[0], ':');
    if (colon && (strncasecmp(colon, ":nocopy", strlen(":nocopy")) == 0 ||
                  strncasecmp(colon, ":nojobid", strlen(":nojobid")) == 0)) {
        name.len = (size_t)(colon - words[0]);
        qualifiers = bytes_of(colon + 1);
    }
    if (keep_copy(target, name, COPY_IN_DIRECTORY, err) < 0)
        return -1;
    return obey_all(target, qualifiers, err) < 0 ? -1 : 1;
}

/* Open MPI 5's library acts on the variable, and Open MPI 4's does not. */
int parse_stream_buffering(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    uint32_t mode;
    if (!text_to_number(words[0], 2, &mode))
        return error_set(err, "it takes 0 for none, 1 for lines or 2 for blocks");
    strings_adopt(&config->all.env, text_format("OMPI_MCA_ompi_stream_buffering=%u", mode));
    config->output.buffering = mode == 2 ? BUFFERING_UNCHANGED : BUFFERING_DEFAULT;
    return 1;
}

/* In a prefix, %d is the rank and %w the job. */
static char *prefix_to_pattern(const char *prefix)
{
    struct buffer pattern = {0};
    for (const char *c = prefix; *c; c++) {
        if (*c != '%') {
            buffer_append_char(&pattern, *c);
        } else if (c[1] == 'd' || c[1] == 'w') {
            buffer_printf(&pattern, "%%%c", *++c == 'd' ? 'r' : 'g');
        } else {
            buffer_append(&pattern, bytes_of("%%"));
            c += c[1] == '%';
        }
    }
    return pattern.data;
}

char *output_style_label(const struct output_style *style, enum stdio_stream stream)
{
    if (style->label)
        return text_copy(style->label);
    bool is_stdout = stream == STREAM_STDOUT;
    const char *prefix = getenv(is_stdout ? "MPIEXEC_PREFIX_STDOUT" : "MPIEXEC_PREFIX_STDERR");
    if (prefix && *prefix)
        return prefix_to_pattern(prefix);
    const char *wanted = getenv("MPIEXEC_PREFIX_DEFAULT");
    if (wanted && text_is_true(wanted))
        return text_copy(is_stdout ? "%r>" : "%r(err)>");
    return text_copy("");
}
