#include "mpi/wireup/pmi.h"

#include "base/retry.h"
#include "base/text.h"
#include "mpi/util/readiness.h"
#include "mpi/wireup/pmi_dynamic.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/mapping.h"
#include "process/descriptors.h"
#include "process/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 1024,
    ABORT_TIMEOUT_MS = 10000,
};

static int fd = -1;
static struct identity self;
static struct buffer input;
static struct pmi_command reply;

static int send_line(struct error *err, const char *format, va_list arguments)
{
    struct buffer line = {0};
    buffer_vprintf(&line, format, arguments);
    buffer_append_char(&line, '\n');
    size_t done = 0;
    while (done < line.len) {
        ssize_t sent = send(fd, line.data + done, line.len - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            break;
        done += sent < 0 ? 0 : sent;
    }
    int result = done == line.len ? 0 : error_from_errno(err, "cannot write to the launcher");
    buffer_free(&line);
    return result;
}

PRINTF_LIKE(2) static int tell(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = send_line(err, format, arguments);
    va_end(arguments);
    return result;
}

static int read_reply(const char *expected, struct error *err)
{
    struct pmi_decoder decoder = {0};
    size_t used;
    enum decode decoded;
    while ((decoded = pmi_decode(&decoder, buffer_bytes(&input), &reply, &used, err)) ==
           DECODE_NEED_MORE) {
        ssize_t got = read(fd, buffer_reserve(&input, READ_SIZE), READ_SIZE);
        if (got == 0)
            return error_set(err, "the launcher has gone");
        if (got < 0 && errno != EINTR)
            return error_from_errno(err, "cannot read from the launcher");
        buffer_resize(&input, input.len + (got < 0 ? 0 : got));
    }
    if (decoded == DECODE_MALFORMED)
        return error_prefix(err, "the launcher's reply");
    buffer_drop_front(&input, used);
    const char *name = pmi_command_get(&reply, "cmd");
    if (!name || !text_equal(name, expected))
        return error_set(err, "the launcher's reply is not the expected %s", expected);
    const char *status = pmi_command_get(&reply, "rc");
    if (status && !text_equal(status, "0"))
        return error_set(err, "the launcher's %s is a refusal", expected);
    return 0;
}

int pmi_ask(const char *expected, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = send_line(err, format, arguments);
    va_end(arguments);
    return result < 0 ? -1 : read_reply(expected, err);
}

const char *pmi_reply_field(const char *key)
{
    return pmi_command_get(&reply, key);
}

bool pmi_server_is_ours(void)
{
    return text_after(self.job, OWN_JOB_PREFIX);
}

/* -1 unless TEXT is a number. */
static int number_in(const char *text)
{
    uint32_t number;
    return text_to_number(text, INT_MAX, &number) ? (int)number : -1;
}

static int dial(const char *address, struct error *err)
{
    const char *colon = address ? strrchr(address, ':') : NULL;
    if (!colon)
        return error_set(err, "PMI_PORT is not HOST:PORT");
    char *host = text_from_bytes((struct bytes){address, colon - address});
    struct addrinfo *found;
    int failure =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    free(host);
    if (failure)
        return error_set(err, "PMI_PORT=%s: %s", address, gai_strerror(failure));
    for (struct addrinfo *one = found; one && fd < 0; one = one->ai_next) {
        fd = descriptors_above_stdio(socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (fd >= 0 && RETRY_ON_EINTR(connect(fd, one->ai_addr, one->ai_addrlen)) < 0) {
            close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(found);
    return fd < 0 ? error_from_errno(err, "cannot reach the launcher at %s", address) : 0;
}

static int attach_by_port(struct error *err)
{
    if (dial(getenv("PMI_PORT"), err) < 0 ||
        pmi_ask("initack", err, "cmd=initack pmiid=%d", number_in(getenv("PMI_ID"))) < 0 ||
        read_reply("set", err) < 0)
        return -1;
    self.size = number_in(pmi_command_get(&reply, "size"));
    if (read_reply("set", err) < 0)
        return -1;
    self.rank = number_in(pmi_command_get(&reply, "rank"));
    return read_reply("set", err);
}

bool pmi_has_socket(void)
{
    struct stat file;
    return fstat(number_in(getenv("PMI_FD")), &file) == 0 && S_ISSOCK(file.st_mode);
}

/* As behind Python's subprocess, which closes what its children would inherit. */
static int reconnect(struct error *err)
{
    int port = number_in(getenv(RECONNECT_PORT_VARIABLE));
    const char *namespace = getenv("PMIX_NAMESPACE");
    if (port <= 0 || !namespace || number_in(getenv("PMIX_RANK")) != self.rank)
        return error_set(err, "a wrapper may have closed it, or this is the child of a rank");
    fd = loopback_connect_unchecked((uint16_t)port, err);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFL, 0);
    if (pmi_ask(RECONNECT_REPLY, err, "cmd=" RECONNECT_REQUEST " namespace=%s rank=%d", namespace,
                self.rank) < 0)
        return error_set(err, "another process, such as this one's parent, is rank %d", self.rank);
    return 0;
}

static int attach_by_descriptor(struct error *err)
{
    self.rank = number_in(getenv("PMI_RANK"));
    self.size = number_in(getenv("PMI_SIZE"));
    if (pmi_has_socket()) {
        fd = number_in(getenv("PMI_FD"));
        /* A program that this rank runs must not speak in its name. */
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    } else if (reconnect(err) < 0) {
        return error_prefix(err, "PMI_FD=%s is not an open socket", getenv("PMI_FD"));
    }
    return 0;
}

static int open_pmi(struct identity *identity, struct error *err)
{
    if (fd < 0 && (getenv("PMI_FD") ? attach_by_descriptor(err) : attach_by_port(err)) < 0)
        return -1;
    if (self.rank < 0 || self.rank >= self.size)
        return error_set(err, "the launcher gave no valid rank and size");
    const char *mark = getenv(RECONNECT_PORT_VARIABLE) ? OWN_LIBRARY_FIELD : "";
    if (pmi_ask("response_to_init", err, "cmd=init pmi_version=1 pmi_subversion=1%s", mark) < 0)
        return -1;
    if (!self.job) {
        if (pmi_ask("my_kvsname", err, "cmd=get_my_kvsname") < 0)
            return -1;
        const char *name = pmi_command_get(&reply, "kvsname");
        if (!name)
            return error_set(err, "the launcher gave no name for the job");
        self.job = text_copy(name);
    }
    *identity = self;
    return 0;
}

/* Here the server speaks first. */
int pmi_adopt_singleton(int connection, struct error *err)
{
    fd = connection;
    self = (struct identity){.rank = 0, .size = 1};
    struct identity ignored;
    if (read_reply("singinit", err) == 0 &&
        pmi_ask("singinit_info", err,
                "cmd=singinit pmi_version=1 pmi_subversion=1 stdio=no authtype=none") == 0 &&
        open_pmi(&ignored, err) == 0)
        return 0;
    fd = -1;
    return -1;
}

static void close_pmi(void)
{
    struct error ignored;
    pmi_ask("finalize_ack", &ignored, "cmd=finalize");
}

char *pmi_get_key(const char *key, struct error *err)
{
    if (pmi_ask("get_result", err, "cmd=get kvsname=%s key=%s", self.job, key) < 0)
        return NULL;
    const char *value = pmi_command_get(&reply, "value");
    if (!value)
        error_set(err, "the launcher has no value for %s", key);
    return value ? text_copy(value) : NULL;
}

static int find_nodes(int *node_of, struct error *err)
{
    char *mapping = pmi_get_key("PMI_process_mapping", err);
    bool known = mapping && mapping_parse(mapping, self.size, node_of);
    free(mapping);
    return known;
}

static int put(const char *key, const char *value, struct error *err)
{
    return pmi_ask("put_result", err, "cmd=put kvsname=%s key=volley-%s-%d value=%s", self.job, key,
                   self.rank, value);
}

static char *get(int rank, const char *key, struct error *err)
{
    char *full_key = text_format("volley-%s-%d", key, rank);
    char *value = pmi_get_key(full_key, err);
    free(full_key);
    return value;
}

static int enter_fence(struct error *err)
{
    return tell(err, "cmd=barrier_in");
}

static int leave_fence(struct error *err)
{
    return read_reply("barrier_out", err);
}

static int appnum(void)
{
    struct error ignored;
    if (pmi_ask("appnum", &ignored, "cmd=get_appnum") < 0)
        return -1;
    return number_in(pmi_command_get(&reply, "appnum"));
}

static int universe_size(void)
{
    struct error ignored;
    if (pmi_ask("universe_size", &ignored, "cmd=get_universe_size") < 0)
        return -1;
    return number_in(pmi_command_get(&reply, "size"));
}

static char *memory_kinds(void)
{
    struct error ignored;
    return pmi_get_key("PMI_mpi_memory_alloc_kinds", &ignored);
}

static char *process_sets(void)
{
    struct error ignored;
    return pmi_server_is_ours() ? pmi_get_key(PROCESS_SETS_KEY, &ignored) : NULL;
}

/* Where it has no file, Hydra answers with a word. */
static int find_topology(struct topology_offer *offer, struct error *err)
{
    char *path = pmi_get_key("PMI_hwloc_xmlfile", err);
    if (path && path[0] == '/')
        offer->xml_path = path;
    else
        free(path);
    return 0;
}

static void tell_wait(const struct wait_record *record)
{
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) != 1)
        return;
    struct buffer line = {0};
    struct error ignored;
    wait_record_write(record, &line);
    tell(&ignored, "%s", line.data);
    buffer_free(&line);
}

/* Waits to be killed, since some launchers take an exit for the cause. */
static void abort_job(int status)
{
    struct error ignored;
    if (tell(&ignored, "cmd=abort exitcode=%d", status) == 0)
        readiness_await(fd, POLLIN, ABORT_TIMEOUT_MS);
}

const struct launcher launcher_pmi = {
    .open = open_pmi,
    .close = close_pmi,
    .find_nodes = find_nodes,
    .put = put,
    .get = get,
    .enter_fence = enter_fence,
    .leave_fence = leave_fence,
    .appnum = appnum,
    .universe_size = universe_size,
    .memory_kinds = memory_kinds,
    .find_topology = find_topology,
    .spawn = pmi_spawn,
    .follow_spawn = pmi_follow_spawn,
    .parent_port = pmi_parent_port,
    .publish = pmi_publish,
    .unpublish = pmi_unpublish,
    .lookup = pmi_lookup,
    .process_sets = process_sets,
    .tell_wait = tell_wait,
    .abort = abort_job,
};
