#include "mpiexec/diagnosis/json/json.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <jansson.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    CHARACTER_BYTES_MAX = 4,
    FORMAT = JSON_REAL_PRECISION(12),
};

static const char *const stage_names[STAGE_COUNT] = {
    [STAGE_PREPARE] = "prepare",
    [STAGE_START_NODES] = "start_nodes",
    [STAGE_START_RANKS] = "start_ranks",
    [STAGE_WIRE_UP] = "wire_up",
    [STAGE_RUN] = "run",
    [STAGE_CLEAN_UP] = "clean_up",
};

/* The bytes of the UTF-8 character that TEXT starts with, or 0. */
static size_t character_length(const char *text)
{
    for (size_t len = 1; len <= strnlen(text, CHARACTER_BYTES_MAX); len++) {
        json_t *character = json_stringn(text, len);
        if (character) {
            json_decref(character);
            return len;
        }
    }
    return 0;
}

/* Paths, arguments and what ranks say are any bytes, and JSON is UTF-8. */
static json_t *text_or_null(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    struct buffer mended = {0};
    while (*text) {
        size_t len = character_length(text);
        buffer_append(&mended, len ? (struct bytes){text, len} : bytes_of(REPLACEMENT_CHARACTER));
        text += len ? len : 1;
    }
    value = json_string(buffer_text(&mended));
    buffer_free(&mended);
    return value;
}

static json_t *integer_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *seconds_if(bool known, double seconds)
{
    const double microseconds = 1e6;
    double rounded = (double)(json_int_t)(seconds * microseconds + 0.5) / microseconds;
    return known ? json_real(rounded) : json_null();
}

static void set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) < 0)
        memory_check(NULL);
}

static const char *state_of(const struct rank_record *rank)
{
    if (rank->ended)
        return rank->signal ? "killed" : "exited";
    return rank->pid ? "lost" : "not started";
}

static json_t *describe_rank(size_t job, uint32_t number, const struct rank_record *rank)
{
    bool measured = rank->peak_bytes > 0;
    json_t *object = json_object();
    set(object, "job", json_integer((json_int_t)job));
    set(object, "rank", json_integer(number));
    set(object, "host", text_or_null(rank->host));
    set(object, "pid", integer_if(rank->pid, rank->pid));
    set(object, "state", json_string(state_of(rank)));
    set(object, "status", integer_if(rank->ended, rank->status));
    set(object, "signal", integer_if(rank->signal, rank->signal));
    set(object, "victim", json_boolean(rank->is_victim));
    set(object, "out_of_memory", json_boolean(rank->out_of_memory));
    set(object, "cpus", text_or_null(rank->cpus));
    set(object, "gpus", text_or_null(rank->gpus));
    set(object, "cpu_seconds", seconds_if(measured, rank->user_seconds + rank->system_seconds));
    set(object, "system_seconds", seconds_if(measured, rank->system_seconds));
    set(object, "peak_memory_bytes", integer_if(measured, (json_int_t)rank->peak_bytes));
    return object;
}

static json_t *build_spec_run(const struct report_contents *contents)
{
    json_t *command = json_array();
    for (char *const *word = contents->command; *word; word++)
        json_array_append_new(command, text_or_null(*word));
    json_t *phases = json_object();
    for (enum report_stage stage = 0; stage < STAGE_COUNT; stage++) {
        double seconds = contents->stage_seconds[stage];
        set(phases, stage_names[stage], seconds_if(seconds >= 0, seconds));
    }
    json_t *object = json_object();
    set(object, "status", json_integer(contents->status));
    set(object, "cause", text_or_null(contents->cause));
    set(object, "stack", text_or_null(contents->stack));
    set(object, "command", command);
    set(object, "seconds", seconds_if(true, contents->seconds));
    set(object, "phases", phases);
    return object;
}

/* Takes over VALUE. */
static bool dump(const char *before, json_t *value, size_t flags, FILE *out)
{
    bool written = fputs(before, out) >= 0 && json_dumpf(value, out, flags) == 0;
    json_decref(value);
    return written;
}

/* One rank at a time, since a tree of them all would take a kilobyte for each. */
static bool write_report(const struct report_contents *contents, FILE *out)
{
    bool written = dump("{", build_spec_run(contents), FORMAT | JSON_EMBED, out) &&
                   fputs(",\n \"ranks\": [", out) >= 0;
    const char *separator = "\n  ";
    for (size_t job = 0; job < contents->job_count; job++) {
        const struct job_record *record = &contents->jobs[job];
        for (uint32_t rank = 0; rank < record->size && written; rank++) {
            written = dump(separator, describe_rank(job, rank, &record->ranks[rank]), FORMAT, out);
            separator = ",\n  ";
        }
    }
    return written && fputs("]}\n", out) >= 0;
}

const struct json_module json_module = {write_report};
