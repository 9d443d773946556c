/*
 * wire-up: the PMI-1 traffic of an MPI start-up with no MPI library, so that timing it
 * times the launcher. Each rank puts a 200-byte address, meets the others, reads the
 * addresses of up to 64 ranks spread over the job, checks them, and meets them again.
 *
 * "wire-up --spawn N PROGRAM" is the floor: it starts N copies and waits for them.
 */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PEERS_READ = 64
};

static int server;
static FILE *replies;

static _Noreturn void die(const char *why, const char *detail)
{
    fprintf(stderr, "wire-up: %s %s\n", why, detail);
    exit(1);
}

static int number(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        die("missing variable", name);
    return atoi(text);
}

/* Sends one request; returns the word that follows FIELD in the reply. */
static const char *ask(const char *field, const char *format, ...)
{
    static char line[2048];
    va_list args;
    va_start(args, format);
    vdprintf(server, format, args);
    va_end(args);
    if (!fgets(line, sizeof line, replies))
        die("no reply to", format);
    char *found = strstr(line, field);
    if (!found)
        die("unexpected reply", line);
    found += strlen(field);
    found[strcspn(found, " \n")] = '\0';
    return found;
}

static int spawn_floor(int count, char **argv)
{
    int status, failed = 0;
    for (pid_t pid; count > 0; count--)
        failed |= posix_spawn(&pid, argv[0], NULL, NULL, argv, environ);
    while (wait(&status) > 0)
        failed |= status;
    return failed != 0;
}

int main(int argc, char **argv)
{
    if (argc > 3 && strcmp(argv[1], "--spawn") == 0)
        return spawn_floor(atoi(argv[2]), argv + 3);

    int rank = number("PMI_RANK"), size = number("PMI_SIZE");
    server = number("PMI_FD");
    replies = fdopen(server, "r");
    if (!replies)
        die("cannot read from", "PMI_FD");
    ask("cmd=", "cmd=init pmi_version=1 pmi_subversion=1\n");
    ask("cmd=", "cmd=get_maxes\n");
    char kvs[256];
    snprintf(kvs, sizeof kvs, "%s", ask("kvsname=", "cmd=get_my_kvsname\n"));
    ask("cmd=", "cmd=put kvsname=%s key=address-%d value=%0200d\n", kvs, rank, rank);
    ask("cmd=", "cmd=barrier_in\n");
    int count = size < PEERS_READ ? size : PEERS_READ;
    for (int i = 0; i < count; i++) {
        int peer = (rank + i * size / count) % size;
        const char *value = ask("value=", "cmd=get kvsname=%s key=address-%d\n", kvs, peer);
        if (strlen(value) != 200 || atoi(value) != peer)
            die("wrong address", value);
    }
    ask("cmd=", "cmd=barrier_in\n");
    ask("cmd=", "cmd=finalize\n");
    return 0;
}
