#include "bootstrap/launcher.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/allocation.h"
#include "control/trace.h"
#include "process/descriptors.h"
#include "process/program.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *command;
} launchers[LAUNCHER_KIND_COUNT] = {
    [LAUNCHER_SSH] = {"ssh", "ssh"},       [LAUNCHER_RSH] = {"rsh", "rsh"},
    [LAUNCHER_FORK] = {"fork", "fork"},    [LAUNCHER_SLURM] = {"slurm", "srun"},
    [LAUNCHER_PBS] = {"pbs", "pbs_tmrsh"}, [LAUNCHER_PBSDSH] = {"pbsdsh", "pbsdsh"},
    [LAUNCHER_LSF] = {"lsf", "blaunch"},   [LAUNCHER_GRID_ENGINE] = {"sge", "qrsh"},
    [LAUNCHER_POOL] = {NULL, "pool"},
};

int launcher_kind_parse(const char *name, enum launcher_kind *kind, struct error *err)
{
    for (enum launcher_kind each = 0; each < LAUNCHER_KIND_COUNT; each++) {
        if (!launchers[each].name)
            continue;
        if (strcasecmp(name, launchers[each].name) == 0 ||
            strcasecmp(name, launchers[each].command) == 0) {
            *kind = each;
            return 0;
        }
    }
    error_set(err, "'%s' is not a launcher", text_excerpt(bytes_of(name)).text);
    return error_advise(err, "there are ssh, rsh, fork, slurm, pbs, pbsdsh, lsf and sge");
}

const char *launcher_command(enum launcher_kind kind)
{
    return launchers[kind].command;
}

bool launcher_is_scheduler(enum launcher_kind kind)
{
    return kind >= LAUNCHER_SLURM;
}

/* Addresses and munge credentials need no quoting, so they arrive whole even with no shell. */
static bool is_plain(const char *word, const char *c)
{
    return !isascii(*c) || isalnum(*c) || strchr("/._-,:+", *c) || (*c == '=' && c > word);
}

/* Backslashes, because csh still reads '!' inside quotes. */
int launcher_quote(struct buffer *out, const char *word, struct error *err)
{
    if (strchr(word, '\n'))
        return error_set(err, "a path with a newline in it cannot be given to a login shell");
    if (!*word)
        buffer_printf(out, "''");
    for (const char *c = word; *c; c++) {
        if (!is_plain(word, c))
            buffer_append_char(out, '\\');
        buffer_append_char(out, *c);
    }
    return 0;
}

static pid_t start_by_fork(const struct starter *starter, const struct launch *launch, int channel,
                           struct error *err)
{
    char *argv[] = {(char *)launch->proxy_path, launch->unwatched ? "--guarded" : "--local", NULL};
    struct start_plan plan = {
        .program = launch->proxy_path,
        .argv = argv,
        .envp = environ,
        .stdio = {channel, channel, STDERR_FILENO},
        .extra_fd = launch->passed_fd,
        .extra_target = launch->passed_fd,
        .leave_terminal = true,
    };
    trace_command(NULL, plan.argv);
    return process_start(starter, &plan, err);
}

/* The user's options come first, and ssh keeps the first value of each. */
static void add_ssh_arguments(struct strings *argv, const struct launch *launch)
{
    /* clang-format off */
    static const char *const options[] = {
        "-T",                     /* a terminal would corrupt the channel */
        "-o", "BatchMode=yes",    /* nobody could answer a prompt */
        "-o", "ControlMaster=no", /* use a shared connection, but leave none behind */
        "-o", NULL,
    };
    /* clang-format on */
    const char *const *given = (const char *const *)launch->command->items;
    if (!text_is_among("-X", given) && !text_is_among("-Y", given))
        strings_add(argv, "-x");
    for (const char *const *option = options; *option; option++)
        strings_add(argv, *option);
    /* For a node that is cut off while it is suspended, which heartbeats cannot tell. */
    strings_adopt(argv, text_format("ServerAliveInterval=%.0f", launch->node_timeout + 1));
    strings_add(argv, "--");
    if (launch->user)
        strings_adopt(argv, text_format("%s@%s", launch->user, launch->host));
    else
        strings_add(argv, launch->host);
}

static void add_rsh_arguments(struct strings *argv, const struct launch *launch)
{
    if (launch->user) {
        strings_add(argv, "-l");
        strings_add(argv, launch->user);
    }
    strings_add(argv, launch->host);
}

/* A scheduler signals all of a job's processes, and ssh must go on, to carry the news to the other
 * nodes. We ourselves end it with SIGKILL. */
static sigset_t signals_blocked_in_ssh(void)
{
    static const int from_scheduler[] = {SIGTSTP, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    if (!scheduler_is_present(environ))
        return set;
    for (size_t i = 0; i < COUNT_OF(from_scheduler); i++)
        sigaddset(&set, from_scheduler[i]);
    return set;
}

static pid_t run_remote_shell(const struct starter *starter, const struct launch *launch,
                              char *command, int channel, int errors, struct error *err)
{
    char *program = program_find_in_path(launch->command->items[0], err);
    if (!program)
        return -1;
    struct strings argv = {0};
    strings_add_all(&argv, launch->command);
    if (launch->kind == LAUNCHER_SSH)
        add_ssh_arguments(&argv, launch);
    else
        add_rsh_arguments(&argv, launch);
    strings_add(&argv, command);
    sigset_t blocked = signals_blocked_in_ssh();
    struct start_plan plan = {
        .program = program,
        .argv = argv.items,
        .envp = environ,
        .stdio = {channel, channel, errors},
        .death_signal = SIGKILL,
        .blocked = &blocked,
        .leave_terminal = true,
    };
    trace_command(NULL, plan.argv);
    pid_t pid = process_start(starter, &plan, err);
    strings_free(&argv);
    free(program);
    return pid;
}

static pid_t start_by_ssh(const struct starter *starter, const struct launch *launch, int channel,
                          struct pair *errors, struct error *err)
{
    struct buffer command = {0};
    pid_t pid = -1;
    buffer_printf(&command, "exec ");
    if (launcher_quote(&command, launch->proxy_path, err) == 0 &&
        pair_open(errors, PAIR_FROM_CHILD, err) == 0) {
        buffer_printf(&command, " --remote");
        pid = run_remote_shell(starter, launch, command.data, channel, errors->theirs, err);
    }
    buffer_free(&command);
    return pid;
}

int launcher_start(const struct starter *starter, const struct launch *launch,
                   struct launched *launched, struct error *err)
{
    struct pair channel = PAIR_NONE;
    struct pair errors = PAIR_NONE;
    if (pair_open(&channel, PAIR_SOCKET, err) < 0)
        return -1;
    pid_t pid = launch->kind == LAUNCHER_FORK
                    ? start_by_fork(starter, launch, channel.theirs, err)
                    : start_by_ssh(starter, launch, channel.theirs, &errors, err);
    if (pid < 0) {
        pair_close(&channel);
        pair_close(&errors);
        return -1;
    }
    *launched = (struct launched){pid, pair_keep_ours(&channel), pair_keep_ours(&errors)};
    return 0;
}

char *launcher_find_proxy(struct error *err)
{
    char *directory = program_own_directory(err);
    char *path = NULL;
    /* Relative paths, so that a tree may be moved: as installed, then as built. */
    static const char *const directories[] = {LIBEXEC_FROM_BIN, "../libexec/volley"};
    for (size_t i = 0; directory && i < COUNT_OF(directories); i++) {
        path = text_format("%s/%s/hydra_proxy", directory, directories[i]);
        if (access(path, X_OK) == 0)
            break;
        if (i == 0)
            error_from_errno(err, "the installation is incomplete: %s", path);
        free(path);
        path = NULL;
    }
    free(directory);
    return path;
}
