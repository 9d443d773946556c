#include "hydra_proxy/ranks/command.h"

#include "base/text.h"
#include "process/program.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SHELL "/bin/sh"

int command_check_directory(const char *wdir, struct error *err)
{
    char *inside = text_format("%s/.", wdir);
    int result = access(inside, X_OK);
    if (result < 0) {
        error_from_errno(err, "cannot enter %s", wdir);
        error_advise(err, "choose a directory that every node has with -wdir");
    }
    free(inside);
    return result;
}

/* A program that runs its argv[0] again must not find the node's other file, or none. */
static int use_sent_program(struct command *command, const char *path, struct error *err)
{
    command->program = text_copy(path);
    text_replace(&command->argv.items[0], path);
    struct statvfs mount;
    if (statvfs(command->program, &mount) < 0 || !(mount.f_flag & ST_NOEXEC))
        return 0;
    command->failure_status = STATUS_NOT_EXECUTABLE;
    error_set(err, "--bcast: cannot run %s: its file system is mounted noexec", command->program);
    return error_advise(err, "put the program on a file system that the node has");
}

int command_prepare(struct command *command, const struct node *node, const struct job_spec *spec,
                    const struct app *app, const struct bcast_copies *bcast, struct error *err)
{
    *command = (struct command){.app = app, .failure_status = 1};
    if (command_check_directory(app->wdir, err) < 0)
        return -1;
    environment_compose(&command->env, spec, app, environ, node->other_user);
    strings_add_all(&command->argv, &app->argv);

    const char *sent = bcast_copies_path(bcast, app);
    if (sent)
        return use_sent_program(command, sent, err);
    char *search = program_search_path(app->path, environment_get(&command->env, "PATH"));
    command->program = program_find(app->argv.items[0], search, app->wdir, err);
    if (!command->program)
        command->failure_status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    free(search);
    return command->program ? 0 : -1;
}

static void run_through_shell(struct command *command)
{
    struct strings argv = {0};
    strings_add(&argv, SHELL);
    text_replace(&command->argv.items[0], command->program);
    strings_add_all(&argv, &command->argv);
    strings_free(&command->argv);
    command->argv = argv;
    text_replace(&command->program, SHELL);
}

static const struct start_plan *complete(const struct command *command, struct start_plan *plan)
{
    plan->program = command->program;
    plan->argv = command->argv.items;
    plan->envp = command->env.entries.items;
    plan->wdir = command->app->wdir;
    plan->death_signal = SIGKILL;
    return plan;
}

struct starting *command_begin(const struct command *command, const struct node *node,
                               struct start_plan plan)
{
    return process_begin(&node->starter, complete(command, &plan));
}

pid_t command_start(struct command *command, const struct node *node, struct start_plan plan,
                    struct error *err)
{
    pid_t pid = process_start(&node->starter, complete(command, &plan), err);
    int cause = errno;
    if (pid < 0 && cause == ENOEXEC && program_is_bare_script(command->program)) {
        run_through_shell(command);
        pid = process_start(&node->starter, complete(command, &plan), err);
        cause = errno;
    }
    if (pid > 0 || cause == EAGAIN || cause == ENOMEM || cause == EINVAL)
        return pid;
    command->failure_status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    return cause == ENOENT ? program_explain_missing(command->program, err) : -1;
}

void command_free(struct command *command)
{
    free(command->program);
    strings_free(&command->argv);
    environment_free(&command->env);
    *command = (struct command){0};
}
