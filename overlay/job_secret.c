#include "overlay/job_secret.h"

#include "base/text.h"
#include "config.h"
#include "process/library.h"
#include "process/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 2 * SECRET_SIZE,
    MUNGE_SECONDS_MAX = 3600,
    FILE_TRIES = 50, /* a new file takes a moment to show on a network file system */
    FILE_RETRY_MICROSECONDS = 100000,
};

int job_secret_create(struct job_secret *secret, const char *directory, struct error *err)
{
    if (!HAVE_SODIUM)
        return error_set(err, "cannot launch through a scheduler: " WITHOUT_SODIUM
                              ", or use -launcher ssh");
    secret->crypto = library_open_module(directory, "crypto", err);
    if (!secret->crypto || secret->crypto->start(err) < 0)
        return -1;
    secret->crypto->randomise(secret->key.bytes, SECRET_SIZE);
    return 0;
}

char *job_secret_text(const struct job_secret *secret)
{
    return text_hex((struct bytes){secret->key.bytes, SECRET_SIZE});
}

char *job_secret_credential(const struct job_secret *secret, const char *address, double seconds)
{
    struct buffer payload = {0};
    buffer_append(&payload, (struct bytes){secret->key.bytes, SECRET_SIZE});
    buffer_append(&payload, bytes_of(address));
    int valid = (int)MIN(seconds + 1, MUNGE_SECONDS_MAX);
    char *credential = secret->crypto->munge_wrap(buffer_bytes(&payload), valid);
    buffer_free(&payload);
    return credential;
}

static int from_credential(struct job_secret *secret, const struct proxy_args *proxy_args,
                           struct error *err)
{
    struct buffer payload = {0};
    if (secret->crypto->munge_unwrap(proxy_args->credential, &payload, err) < 0)
        return -1;
    int result = 0;
    if (payload.len < SECRET_SIZE || !bytes_equal(bytes_after(buffer_bytes(&payload), SECRET_SIZE),
                                                  bytes_of(proxy_args->address)))
        result = error_set(err, "the credential is for another address");
    else
        memcpy(secret->key.bytes, payload.data, SECRET_SIZE);
    buffer_free(&payload);
    return result;
}

static int from_text(struct job_secret *secret, const char *text, struct error *err)
{
    if (strspn(text, "0123456789abcdef") != TEXT_SIZE)
        return error_set(err, "the job's secret is garbled");
    for (size_t i = 0; i < SECRET_SIZE; i++) {
        char digits[] = {text[2 * i], text[2 * i + 1], '\0'};
        secret->key.bytes[i] = (char)strtoul(digits, NULL, 16);
    }
    return 0;
}

static int from_file(struct job_secret *secret, const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (int i = 0; fd < 0 && errno == ENOENT && i < FILE_TRIES; i++) {
        usleep(FILE_RETRY_MICROSECONDS);
        fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (fd < 0) {
        error_from_errno(err, "cannot read %s", path);
        return error_advise(err, "without munge, the nodes must share the home directory");
    }
    struct stat file;
    char text[TEXT_SIZE + 1] = "";
    bool is_ours =
        fstat(fd, &file) == 0 && file.st_uid == geteuid() && read(fd, text, TEXT_SIZE) > 0;
    close(fd);
    return is_ours ? from_text(secret, text, err)
                   : error_set(err, "%s is not a file of ours", path);
}

static int from_environment(struct job_secret *secret, struct error *err)
{
    char *text = getenv(PROXY_ARGS_SECRET_VARIABLE);
    if (!text)
        return error_set(err, "the job's secret did not arrive in " PROXY_ARGS_SECRET_VARIABLE);
    int result = from_text(secret, text, err);
    memset(text, 'x', strlen(text));
    unsetenv(PROXY_ARGS_SECRET_VARIABLE);
    return result;
}

int job_secret_receive(struct job_secret *secret, const struct proxy_args *proxy_args,
                       struct error *err)
{
    char *directory = program_own_directory(err);
    int result = directory ? job_secret_create(secret, directory, err) : -1;
    free(directory);
    if (result < 0)
        return -1;
    if (proxy_args->credential)
        return from_credential(secret, proxy_args, err);
    return proxy_args->secret_file ? from_file(secret, proxy_args->secret_file, err)
                                   : from_environment(secret, err);
}
