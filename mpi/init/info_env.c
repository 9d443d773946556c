/* What MPI_INFO_ENV says about how this process was started. */
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/init/world.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/info.h"
#include "mpi/object/memory_kinds.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"
#include "process/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static void set_if_known(struct info *info, const char *key, const char *value)
{
    if (value && *value)
        info_set(info, key, value);
}

static void describe_command(struct info *info, int argc, char *const *argv)
{
    /* Each word ends with a NUL. */
    struct buffer words = argv ? (struct buffer){0} : procfs_read("/proc/self/cmdline");
    for (int i = 0; argv && i < argc && argv[i]; i++)
        buffer_append(&words, (struct bytes){argv[i], strlen(argv[i]) + 1});
    set_if_known(info, "command", words.data);
    size_t start = strlen(buffer_text(&words)) + 1;
    for (size_t i = start; i + 1 < words.len; i++)
        if (words.data[i] == '\0')
            words.data[i] = ' ';
    if (start < words.len)
        set_if_known(info, "argv", words.data + start);
    buffer_free(&words);
}

static void describe_job(struct info *info)
{
    char *kinds = wireup_memory_kinds();
    info_set_number(info, "maxprocs", job.self.size);
    set_if_known(info, "thread_level", world_thread_level_name());
    set_if_known(info, MEMORY_KINDS_KEY, kinds);
    free(kinds);
}

/* Sets the keys that are known at any time, so that MPI_Info_create_env always gives the same. With
 * no ARGV, they have the process's own command line. */
static void describe_start(struct info *info, int argc, char *const *argv)
{
    describe_command(info, argc, argv);
    struct utsname machine;
    if (uname(&machine) == 0) {
        set_if_known(info, "host", machine.nodename);
        set_if_known(info, "arch", machine.machine);
    }
    char *directory = getcwd(NULL, 0);
    set_if_known(info, "wdir", directory);
    free(directory);
    set_if_known(info, "mpi_initial_errhandler", getenv(INITIAL_ERRHANDLER_VARIABLE));
}

/* MPI_INFO_ENV is filled when it is used, which spares MPI_Init the work. */
static void fill(struct info *info)
{
    static bool has_start;
    static bool has_job;
    if (!has_start) {
        has_start = true;
        describe_start(info, 0, NULL);
    }
    if (!has_job && world_is_open()) {
        has_job = true;
        describe_job(info);
    }
}

__attribute__((constructor)) static void predefine(void)
{
    info_predefine_environment(fill);
}

int mpi_info_create_env(int argc, char *argv[], struct info **info)
{
    *info = info_create();
    describe_start(*info, argc, argc > 0 ? argv : NULL);
    return MPI_SUCCESS;
}
