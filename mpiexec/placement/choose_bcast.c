#include "mpiexec/placement/choose_bcast.h"

#include "base/memory.h"
#include "base/text.h"
#include "overlay/bcast_file.h"
#include "process/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *find_program(const struct app *app, const char *wdir, struct error *err)
{
    const char *path = app_variable(app, "PATH");
    char *search = program_search_path(app->path, path ? path : getenv("PATH"));
    char *found = program_find(app->argv.items[0], search, wdir, err);
    free(search);
    return found;
}

/* -wdir may name a directory of the nodes, while the program lies where the user stands. */
static char *find_first_program(const struct app *app, struct error *err)
{
    char *found = find_program(app, app->wdir, err);
    char *current = !found && errno == ENOENT ? get_current_dir_name() : NULL;
    if (current)
        found = find_program(app, current, err);
    free(current);
    return found;
}

/* The name counts too, since a program may act on it. */
static bool is_same_program(const char *a, const char *b)
{
    struct stat one;
    struct stat other;
    return text_equal(strrchr(a, '/'), strrchr(b, '/')) && stat(a, &one) == 0 &&
           stat(b, &other) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* The value for an app's `bcast`. */
static uint32_t number_of(const struct job_spec *spec, const char *path)
{
    for (uint32_t i = 0; i < spec->bcast_count; i++) {
        if (is_same_program(spec->bcast[i].path, path))
            return i + 1;
    }
    return 0;
}

static int measure(struct bcast_program *program, struct error *err)
{
    struct bcast_file file = {program, .fd = -1};
    uint64_t size = 0;
    int result = bcast_file_open(&file, program->path, &size, err);
    if (size > UINT32_MAX)
        result = error_set(err, "%s is too large: it must be under 4 GiB", program->path);
    program->size = (uint32_t)size;
    if (result == 0)
        result = bcast_file_digest(&file, 0, bcast_piece_count(program), &program->digest, err);
    bcast_file_free(&file);
    return result;
}

static int add_program(struct job_spec *spec, struct app *app, struct error *err)
{
    char *path = find_first_program(app, err);
    if (!path)
        return -1;
    app->bcast = number_of(spec, path);
    if (app->bcast) {
        free(path);
        return 0;
    }
    struct bcast_program *program = job_spec_add_bcast(spec);
    program->path = path;
    app->bcast = spec->bcast_count;
    return measure(program, err);
}

int choose_bcast(struct job_spec *spec, struct error *err)
{
    for (size_t i = 0; i < spec->app_count; i++) {
        if (add_program(spec, &spec->apps[i], err) < 0)
            return error_prefix(err, "--bcast");
    }
    return 0;
}

/* A rank that spawns its own argv[0] names the copy on its node. */
static bool names_copy(const char *name, const struct job_spec *first_job, uint32_t index)
{
    char *copy = bcast_copy_name(&first_job->bcast[index], index);
    bool is_end =
        strlen(name) > strlen(copy) && text_equal(strchr(name, '\0') - strlen(copy), copy);
    free(copy);
    return is_end;
}

void choose_bcast_for_spawn(struct app *app, const struct job_spec *first_job)
{
    struct error ignored;
    char *path = first_job->bcast_count > 0 ? find_program(app, app->wdir, &ignored) : NULL;
    app->bcast = path ? number_of(first_job, path) : 0;
    free(path);
    for (uint32_t i = 0; i < first_job->bcast_count; i++) {
        if (names_copy(app->argv.items[0], first_job, i))
            app->bcast = i + 1;
    }
}
