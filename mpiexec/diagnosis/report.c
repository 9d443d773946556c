#include "mpiexec/diagnosis/report.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/launcher.h"
#include "config.h"
#include "mpiexec/diagnosis/json/json.h"
#include "mpiexec/diagnosis/result_file.h"
#include "process/library.h"

#include <stdlib.h>
#include <string.h>

struct report {
    const char *path;
    FILE *file;
    const struct json_module *json;
    struct report_contents contents;
    double began;
    double stage_ends[STAGE_COUNT]; /* 0 for one that has not ended */
    struct table texts;             /* one copy of each, since nodes are mostly alike */
};

static const struct json_module *load_json(struct error *err)
{
    if (!HAVE_JANSSON) {
        error_set(err, WITHOUT_JANSSON);
        return NULL;
    }
    char *directory = launcher_find_proxy(err);
    if (!directory)
        return NULL;
    *strrchr(directory, '/') = '\0';
    const struct json_module *json = library_open_module(directory, "json", err);
    free(directory);
    return json;
}

struct report *report_open(const char *path, char *const *command, double began, struct error *err)
{
    /* In "--report ./app input", the name of the report has been left out. */
    if (result_file_is_program(path, '{')) {
        error_set(err, "--report would overwrite the program %s", path);
        return NULL;
    }
    const struct json_module *json = load_json(err);
    if (!json) {
        error_prefix(err, "--report");
        return NULL;
    }
    FILE *file = result_file_open(path);
    if (!file) {
        error_from_errno(err, "cannot write the report to %s", path);
        return NULL;
    }
    struct report *report = memory_zeroed(1, sizeof *report);
    *report = (struct report){path, file, json, .began = began};
    report->contents.command = command;
    return report;
}

/* A stage lasts from the end of the one before, though on different nodes they overlap. */
static void time_stages(struct report *report)
{
    double start = report->began;
    for (enum report_stage stage = 0; stage < STAGE_COUNT; stage++) {
        double end = report->stage_ends[stage];
        report->contents.stage_seconds[stage] = end > 0 ? 0 : -1;
        if (end > start) {
            report->contents.stage_seconds[stage] = end - start;
            start = end;
        }
    }
    report->contents.seconds = loop_now() - report->began;
}

int report_close(struct report *report, int status, struct error *err)
{
    if (!report)
        return 0;
    struct report_contents *contents = &report->contents;
    contents->status = status;
    time_stages(report);
    bool written = report->json->write(contents, report->file);
    written &= fclose(report->file) == 0;
    int result = written ? 0 : error_from_errno(err, "cannot write the report to %s", report->path);
    for (size_t job = 0; job < contents->job_count; job++)
        free(contents->jobs[job].ranks);
    free(contents->jobs);
    free(contents->profile);
    table_free(&report->texts, free);
    free(report);
    return result;
}

/* NULL for no text. */
static const char *keep(struct report *report, const char *text)
{
    if (!text || !*text)
        return NULL;
    char *copy = table_get(&report->texts, bytes_of(text));
    if (!copy) {
        copy = text_copy(text);
        table_put(&report->texts, bytes_of(text), copy);
    }
    return copy;
}

void report_add_job(struct report *report, const struct job_spec *spec, const struct nodes *nodes)
{
    if (!report)
        return;
    struct report_contents *contents = &report->contents;
    struct job_record job = {memory_zeroed(spec->map.size, sizeof *job.ranks), spec->map.size};
    for (uint32_t rank = 0; rank < job.size; rank++)
        job.ranks[rank].host = nodes_name(nodes, rankmap_node_of(&spec->map, rank));
    contents->jobs = memory_grow(contents->jobs, contents->job_count, sizeof job);
    contents->jobs[contents->job_count++] = job;
}

void report_end_stage(struct report *report, enum report_stage stage)
{
    if (report && report->stage_ends[stage] == 0)
        report->stage_ends[stage] = loop_now();
}

void report_set_cause(struct report *report, const char *cause)
{
    if (report)
        report->contents.cause = keep(report, cause);
}

void report_set_stack(struct report *report, const char *lines)
{
    if (report)
        report->contents.stack = keep(report, lines);
}

void report_set_profile(struct report *report, const struct profile *profile)
{
    if (!report)
        return;
    report->contents.profile = memory_zeroed(1, sizeof *profile);
    *report->contents.profile = *profile;
}

static struct rank_record *record_of(const struct report *report, struct proc proc)
{
    return &report->contents.jobs[proc.job].ranks[proc.rank];
}

void report_set_culprit(struct report *report, struct proc proc)
{
    if (report)
        record_of(report, proc)->is_victim = false;
}

void report_rank_started(struct report *report, struct proc proc, uint32_t pid)
{
    if (report)
        record_of(report, proc)->pid = pid;
}

void report_rank_placed(struct report *report, const struct message *message)
{
    if (!report)
        return;
    struct rank_record *rank = record_of(report, message->proc);
    rank->cpus = keep(report, message->placed.cpus);
    rank->gpus = keep(report, message->placed.gpus);
}

static double seconds_in(struct duration duration)
{
    return duration.seconds + duration.microseconds / 1e6;
}

void report_rank_usage(struct report *report, const struct message *message)
{
    if (!report)
        return;
    struct rank_record *rank = record_of(report, message->proc);
    rank->user_seconds = seconds_in(message->usage.user);
    rank->system_seconds = seconds_in(message->usage.system);
    rank->peak_bytes = (uint64_t)message->usage.peak_kib << 10;
}

void report_rank_ended(struct report *report, const struct message *message, bool is_victim)
{
    if (!report || message->ended.fate == RANK_HUNG_UP)
        return;
    struct rank_record *rank = record_of(report, message->proc);
    if (!rank->pid) /* a spawn that fails gives up its other ranks like this */
        return;
    int code = (int)message->ended.code;
    rank->ended = true;
    rank->is_victim = is_victim;
    rank->out_of_memory = message->ended.oom >= OOM_ON_NODE;
    rank->signal = message->ended.fate == RANK_KILLED ? code : 0;
    rank->status = rank->signal ? 128 + code : code;
}
