/* mpiexec: starts an MPI job and reports how it ended. */
#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/describe.h"
#include "mpiexec/help.h"
#include "mpiexec/run.h"
#include "process/descriptors.h"
#include "process/signals.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

enum {
    STATUS_USAGE = 2
};

static int complain(const struct error *err, int status)
{
    fprintf(stderr, "mpiexec: %s\n", err->text);
    return status;
}

static int inform(enum request_action action)
{
    if (action == ACTION_HELP)
        help_write_usage(stdout);
    else if (action == ACTION_INFO)
        help_write_info(stdout);
    else
        help_write_version(stdout);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    struct error err;
    error_from_errno(&err, "cannot write to stdout");
    return complain(&err, 1);
}

/* A shell turns <(command) into such a path, and local ranks can then open it. */
static void pass_on_named_descriptors(char **argv)
{
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    for (; *argv; argv++) {
        for (size_t i = 0; i < COUNT_OF(directories); i++) {
            const char *path = strstr(*argv, directories[i]);
            const char *digits = path ? path + strlen(directories[i]) : "";
            uint32_t fd;
            if (bytes_to_number((struct bytes){digits, strspn(digits, "0123456789")}, INT_MAX, &fd))
                descriptors_pass_on((int)fd);
        }
    }
}

static int launch(const struct request *request)
{
    struct placement placement = {0};
    struct error err;
    struct job_spec *spec = describe_first_job(request, &placement, &err);
    int signal = 0;
    int status = spec ? run_job(request, &placement, spec, &signal, &err) : -1;
    placement_free(&placement);
    if (status < 0)
        return complain(&err, spec ? 1 : STATUS_USAGE);
    /* A shell leaves a loop or a script only if its child died of the interrupt. */
    if (signal == SIGINT)
        signals_suffer(SIGINT);
    return status;
}

int main(int argc UNUSED, char **argv)
{
    descriptors_fill_stdio();
    descriptors_hide_inherited();
    pass_on_named_descriptors(argv);

    struct request request;
    struct error err;
    int status;
    if (request_parse(&request, argv, &err) < 0)
        status = complain(&err, STATUS_USAGE);
    else if (request.action != ACTION_RUN)
        status = inform(request.action);
    else
        status = launch(&request);
    request_free(&request);
    return status;
}
