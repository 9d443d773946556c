#include "mpi/wireup/start_mpiexec.h"

#include "base/retry.h"
#include "base/text.h"
#include "config.h"
#include "mpi/wireup/module.h"
#include "mpi/wireup/pmi.h"
#include "process/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_INTERVAL_MS = 50
};

static pid_t mpiexec;
static int connection = -1;

/* It gets neither our input, nor files that we may want to close, nor this thread's signal mask. */
static int start_program(char *const *words, struct error *err)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if HAVE_POSIX_SPAWN_FILE_ACTIONS_ADDCLOSEFROM_NP
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&mpiexec, words[0], &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? error_set(err, "cannot run %s: %s", words[0], strerror(failure)) : 0;
}

static int start_mpiexec(uint16_t port, struct error *err)
{
    char *libraries = module_library_directory(err);
    if (!libraries)
        return -1;
    char *path = text_format("%s/" MPIEXEC_FROM_LIB, libraries);
    char *port_text = text_format("%u", port);
    char *pid_text = text_format("%d", getpid());
    char *words[] = {path,          "-pmi_args", port_text, "default_interface",
                     "default_key", pid_text,    NULL};
    int result = start_program(words, err);
    free(pid_text);
    free(port_text);
    free(path);
    free(libraries);
    return result;
}

static int await_connection(int listener, struct error *err)
{
    while ((connection = loopback_accept(listener, ADMIT_OURS)) < 0) {
        if (errno == EMFILE || errno == ENFILE) {
            error_from_errno(err, "cannot hear from mpiexec");
            kill(mpiexec, SIGTERM);
            return -1;
        }
        if (waitpid(mpiexec, NULL, WNOHANG) != 0) {
            mpiexec = 0;
            return error_set(err, "mpiexec has exited");
        }
        poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, POLL_INTERVAL_MS);
    }
    fcntl(connection, F_SETFL, 0);
    return 0;
}

int singleton_start_launcher(struct error *err)
{
    uint16_t port;
    int listener = loopback_listen(&port, err);
    bool connected =
        listener >= 0 && start_mpiexec(port, err) == 0 && await_connection(listener, err) == 0;
    if (listener >= 0)
        close(listener);
    if (connected && pmi_adopt_singleton(connection, err) == 0)
        return 0;
    singleton_stop_launcher();
    return error_prefix(err, "this process has no launcher, and cannot start one");
}

void singleton_stop_launcher(void)
{
    if (connection >= 0) {
        /* A process that we have forked may have the socket too. */
        shutdown(connection, SHUT_RDWR);
        close(connection);
    }
    if (mpiexec > 0)
        RETRY_ON_EINTR(waitpid(mpiexec, NULL, 0));
    connection = -1;
    mpiexec = 0;
}
