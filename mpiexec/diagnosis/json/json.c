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

/* ---- the profile ---- */

static void set_count(json_t *object, const char *key, uint64_t count)
{
    set(object, key, json_integer((json_int_t)count));
}

static void set_time(json_t *object, const char *key, uint64_t nanoseconds)
{
    set(object, key, json_real((double)nanoseconds / 1e9));
}

/* Takes over VALUE. */
static json_t *describe_extreme(const struct profile_extreme *extreme, const char *key,
                                json_t *value)
{
    if (!extreme->exists) {
        json_decref(value);
        return json_null();
    }
    json_t *object = json_object();
    set_count(object, "job", extreme->proc.job);
    set_count(object, "rank", extreme->proc.rank);
    set(object, key, value);
    return object;
}

static json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

static json_t *describe_calls(const struct profile *profile)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < profile->call_count; i++) {
        const struct profile_call *call = &profile->calls[i];
        json_t *object = add_object(calls);
        set(object, "name", json_string(call->name));
        set_count(object, "count", call->count);
        set_time(object, "seconds", call->time);
        set_count(object, "bytes", call->bytes);
        set_count(object, "ranks_ended_in", call->open_ranks);
    }
    return calls;
}

static json_t *describe_sizes(const uint64_t *sizes)
{
    json_t *classes = json_array();
    for (int i = 0; i < SIZE_CLASSES; i++) {
        if (sizes[i] == 0)
            continue;
        json_t *object = add_object(classes);
        set_count(object, "from_bytes", profile_size_class_start(i));
        set_count(object, "count", sizes[i]);
    }
    return classes;
}

static json_t *describe_pairs(const struct profile *profile)
{
    json_t *pairs = json_array();
    for (size_t i = 0; i < profile->pair_count; i++) {
        const struct profile_pair *pair = &profile->pairs[i];
        json_t *object = add_object(pairs);
        set_count(object, "job", pair->from.job);
        set_count(object, "from", pair->from.rank);
        set_count(object, "to", pair->to);
        set_count(object, "messages", pair->messages);
        set_count(object, "bytes", pair->bytes);
    }
    return pairs;
}

static json_t *describe_bins(const struct profile *profile, uint32_t size)
{
    json_t *bins = json_array();
    for (size_t i = 0; i < RANK_BINS; i++) {
        const struct profile_bin *bin = &profile->sums.bins[i];
        if (bin->ranks == 0)
            continue;
        json_t *object = add_object(bins);
        set_count(object, "first_rank", i * ranks_per_bin(size, RANK_BINS));
        set_count(object, "ranks", bin->ranks);
        set_time(object, "run_seconds", bin->run_time);
        set_time(object, "mpi_seconds", bin->mpi_time);
    }
    return bins;
}

static json_t *describe_profile(const struct profile *profile, uint32_t first_job_size)
{
    const struct profile_sums *sums = &profile->sums;
    const struct profile_extreme *least = &profile->extremes[LEAST_IN_MPI];
    const struct profile_extreme *most = &profile->extremes[MOST_IN_MPI];
    const struct profile_extreme *memory = &profile->extremes[MOST_MEMORY];
    struct profile_extreme straggler = profile->extremes[LONGEST_OUTSIDE];
    straggler.exists &= profile_has_straggler(profile);
    json_t *object = json_object();
    set_count(object, "ranks", sums->counted_ranks);
    set_count(object, "ranks_with_other_processes", sums->ranks_with_other_processes);
    set_count(object, "ranks_with_more_peers", sums->ranks_with_more_peers);
    set_time(object, "run_seconds", sums->run_time);
    set_time(object, "mpi_seconds", sums->mpi_time);
    set(object, "least_in_mpi",
        describe_extreme(least, "share", json_real(1 - (double)least->value / SHARE_UNIT)));
    set(object, "most_in_mpi",
        describe_extreme(most, "share", json_real((double)most->value / SHARE_UNIT)));
    set(object, "waited_for",
        describe_extreme(&straggler, "outside_seconds", json_real((double)straggler.value / 1e9)));
    set(object, "most_memory",
        describe_extreme(memory, "bytes", json_integer((json_int_t)memory->value)));
    set(object, "calls", describe_calls(profile));
    set(object, "message_sizes", describe_sizes(sums->sizes[TRAFFIC_MESSAGE]));
    set(object, "collective_sizes", describe_sizes(sums->sizes[TRAFFIC_COLLECTIVE]));
    set(object, "pairs", describe_pairs(profile));
    set(object, "by_rank", describe_bins(profile, first_job_size));
    return object;
}

/* ---- the whole ---- */

static json_t *describe_run(const struct report_contents *contents)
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
    if (contents->profile)
        set(object, "profile", describe_profile(contents->profile, contents->jobs[0].size));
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
    bool written = dump("{", describe_run(contents), FORMAT | JSON_EMBED, out) &&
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
