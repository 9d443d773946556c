#include "mpiexec/pool/pool_command.h"

#include "base/text.h"
#include "mpiexec/lease/pool_link.h"
#include "process/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

/* The network options also concern the ranks, so they become the defaults of each job. */
static void set_variables(const struct job_config *config, const char *pool_name)
{
    setenv(POOL_VARIABLE, pool_name, 1);
    if (config->interface)
        setenv("HYDRA_IFACE", config->interface, 1);
    if (config->ports)
        setenv("MPIEXEC_PORT_RANGE", config->ports, 1);
}

int pool_command_fork(struct pool_command *command, const struct job_config *config,
                      const char *pool_name, pool_body *body, void *arg, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot create a socket");
    signal(SIGCHLD, SIG_DFL); /* or its status might be discarded */
    *command = (struct pool_command){fork(), ends[1]};
    if (command->pid != 0) {
        close(ends[0]);
        return command->pid < 0 ? error_from_errno(err, "cannot create a process") : 0;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(ends[1]);
    char byte;
    if (read(ends[0], &byte, 1) != 1)
        _exit(1);
    fcntl(ends[0], F_SETFD, 0);
    set_variables(config, pool_name);
    exit(body(arg));
}

void pool_command_release(const struct pool_command *command)
{
    if (write(command->socket, "", 1) < 0)
        kill(command->pid, SIGKILL);
}

void pool_command_close(struct pool_command *command)
{
    if (command->socket)
        close(command->socket);
    command->socket = 0;
}

int pool_command_execute(void *arg)
{
    const struct job_config *config = arg;
    char *shell = getenv("SHELL");
    char *const by_default[] = {shell && *shell ? shell : "/bin/sh", NULL};
    const struct strings *given = &config->segments[0].argv;
    char *const *argv = given->count ? given->items : by_default;
    struct error err;
    char *search = program_search_path(NULL, getenv("PATH"));
    char *program = program_find(argv[0], search, ".", &err);
    int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    if (program) {
        execvp(program, argv);
        status = STATUS_CANNOT_RUN;
        error_from_errno(&err, "cannot run %s", program);
    }
    fprintf(stderr, "mpiexec: %s\n", err.text);
    free(program);
    free(search);
    return status;
}
