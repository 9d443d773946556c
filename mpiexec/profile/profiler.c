#include "mpiexec/profile/profiler.h"

#include "base/memory.h"
#include "mpiexec/diagnosis/result_file.h"
#include "mpiexec/profile/page.h"

#include <stdlib.h>

int profiler_open(struct profiler *profiler, const struct job_config *config, struct error *err)
{
    if (!config->profile || config->dry_run)
        return 0;
    const char *path = config->profile;
    if (*path && result_file_is_program(path, '<'))
        return error_set(err, "--profile would overwrite the program %s", path);
    FILE *page = *path ? result_file_open(path) : NULL;
    if (*path && !page)
        return error_from_errno(err, "cannot write the profile to %s", path);
    *profiler = (struct profiler){memory_zeroed(1, sizeof *profiler->profile), path, page};
    return 0;
}

void profiler_close(struct profiler *profiler)
{
    if (profiler->page)
        fclose(profiler->page);
    free(profiler->profile);
    *profiler = (struct profiler){0};
}

int profiler_add(struct profiler *profiler, struct bytes packed, struct error *err)
{
    if (!profiler->profile || !profile_merge(profiler->profile, packed))
        return error_set(err, "a profile that is malformed, or was not asked for");
    return 0;
}

static int write_page(struct profiler *profiler, const struct profile_view *view, struct error *err)
{
    const struct job_spec *spec = job_table_job(view->job_table, 0);
    struct buffer command = {0};
    for (size_t app = 0; app < spec->app_count; app++) {
        const struct strings *argv = &spec->apps[app].argv;
        for (size_t i = 0; i < argv->count; i++)
            buffer_printf(&command, "%s%s", i ? " " : app ? " : " : "", argv->items[i]);
    }
    struct buffer page = {0};
    page_write(view, buffer_text(&command), &page);
    bool written = fwrite(page.data, page.len, 1, profiler->page) == 1;
    written &= fclose(profiler->page) == 0;
    profiler->page = NULL;
    if (!written)
        error_from_errno(err, "cannot write the profile to %s", profiler->page_path);
    buffer_free(&page);
    buffer_free(&command);
    return written ? 0 : -1;
}

int profiler_show(struct profiler *profiler, const struct job_table *job_table,
                  const struct nodes *nodes, struct console *console, struct report *report,
                  struct error *err)
{
    if (!profiler->profile || job_table->count == 0)
        return 0;
    profile_sort_calls(profiler->profile);
    struct profile_view view = {profiler->profile, job_table, nodes};
    struct buffer text = {0};
    buffer_printf(&text, "mpiexec: ");
    summary_write(&view, &text);
    console_print(console, STREAM_STDERR, buffer_bytes(&text));
    buffer_free(&text);
    report_set_profile(report, profiler->profile);
    int result = profiler->page ? write_page(profiler, &view, err) : 0;
    profiler_close(profiler);
    return result;
}
