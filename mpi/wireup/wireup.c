#include "mpi/wireup/wireup.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/wireup/detect_launcher.h"
#include "mpi/wireup/last_flush.h"
#include "mpi/wireup/lost_peer.h"
#include "mpi/wireup/start_mpiexec.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const struct launcher *launcher;
static bool is_open;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int wireup_open(struct identity *identity, struct error *err)
{
    if (!launcher && !(launcher = choose_launcher(err)))
        return -1;
    pthread_mutex_lock(&mutex);
    is_open = is_open || launcher->open(identity, err) == 0;
    pthread_mutex_unlock(&mutex);
    return is_open ? 0 : -1;
}

void wireup_close(void)
{
    pthread_mutex_lock(&mutex);
    if (is_open)
        launcher->close();
    is_open = false;
    pthread_mutex_unlock(&mutex);
}

void wireup_leave(void)
{
    singleton_stop_launcher();
}

static int compare_host_names(int size, int *node_of, struct error *err)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    const char *given = getenv("PMI_HOSTNAME");
    if (wireup_put("host", given ? given : own, err) < 0 || wireup_fence(err) < 0)
        return -1;
    struct table first_on_host = {0};
    int rank = 0;
    for (char *host; rank < size && (host = wireup_get(rank, "host", err)); rank++) {
        const int *first = table_get(&first_on_host, bytes_of(host));
        node_of[rank] = first ? *first : rank;
        table_put(&first_on_host, bytes_of(host), &node_of[rank]);
        free(host);
    }
    table_free(&first_on_host, NULL);
    return rank == size ? 0 : -1;
}

static int renumber(int size, int *node_of)
{
    int count = 0;
    int *numbers = memory_zeroed(size, sizeof *numbers); /* counted from 1 */
    for (int rank = 0; rank < size; rank++) {
        int *number = &numbers[node_of[rank]];
        if (!*number)
            *number = ++count;
        node_of[rank] = *number - 1;
    }
    free(numbers);
    return count;
}

int wireup_find_nodes(const struct identity *identity, int *node_of, struct error *err)
{
    node_of[0] = 0;
    int known = identity->size == 1 ? 1 : launcher->find_nodes(node_of, err);
    if (known < 0 || (!known && compare_host_names(identity->size, node_of, err) < 0))
        return -1;
    return renumber(identity->size, node_of);
}

int wireup_put(const char *key, const char *value, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = launcher->put(key, value, err);
    pthread_mutex_unlock(&mutex);
    return result;
}

char *wireup_get(int rank, const char *key, struct error *err)
{
    pthread_mutex_lock(&mutex);
    char *value = launcher->get(rank, key, err);
    pthread_mutex_unlock(&mutex);
    return value;
}

/* Fences belong to start-up, when no other thread can get in. */
int wireup_enter_fence(struct error *err)
{
    return launcher->enter_fence(err);
}

/* libpmix fails a fence when a member's connection closes, and does not say whose. */
int wireup_leave_fence(struct error *err)
{
    int result = launcher->leave_fence(err);
    if (result < 0)
        lost_peer_note(LOST_PEER_UNKNOWN);
    return result;
}

int wireup_fence(struct error *err)
{
    return wireup_enter_fence(err) < 0 ? -1 : wireup_leave_fence(err);
}

static int ask_number(int (*ask)(void))
{
    pthread_mutex_lock(&mutex);
    int number = ask();
    pthread_mutex_unlock(&mutex);
    return number;
}

int wireup_appnum(void)
{
    return ask_number(launcher->appnum);
}

int wireup_universe_size(void)
{
    return ask_number(launcher->universe_size);
}

char *wireup_memory_kinds(void)
{
    pthread_mutex_lock(&mutex);
    char *kinds = launcher->memory_kinds();
    pthread_mutex_unlock(&mutex);
    return kinds;
}

int wireup_find_topology(struct topology_offer *offer, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = is_open && launcher->find_topology ? launcher->find_topology(offer, err) : 0;
    pthread_mutex_unlock(&mutex);
    return result;
}

/* Under the mutex. */
static int need_server(struct error *err)
{
    if (launcher != &launcher_none)
        return is_open ? 0 : error_set(err, "the launcher is not open");
    if (singleton_start_launcher(err) < 0)
        return -1;
    launcher = &launcher_pmi;
    return 0;
}

int wireup_spawn(const struct spawn *spawn, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = need_server(err) < 0 ? -1 : launcher->spawn(spawn, err);
    pthread_mutex_unlock(&mutex);
    return result;
}

int wireup_follow_spawn(const struct spawn *spawn, enum spawn_step step, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = launcher->follow_spawn ? launcher->follow_spawn(spawn, step, err) : 0;
    pthread_mutex_unlock(&mutex);
    return result;
}

char *wireup_parent_port(void)
{
    pthread_mutex_lock(&mutex);
    char *port = launcher->parent_port ? launcher->parent_port() : NULL;
    pthread_mutex_unlock(&mutex);
    const char *variable = getenv(PARENT_PORT_VARIABLE);
    if (!variable || launcher == &launcher_none)
        return port;
    if (!port)
        port = text_copy(variable);
    /* What we start is no child of our parent's. */
    unsetenv(PARENT_PORT_VARIABLE);
    return port;
}

int wireup_publish(const char *service, const char *port, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = need_server(err) < 0 ? -1 : launcher->publish(service, port, err);
    pthread_mutex_unlock(&mutex);
    return result;
}

static bool has_names(struct error *err)
{
    bool has = is_open && launcher->lookup;
    if (!has)
        error_set(err, "no launcher keeps names for this process");
    return has;
}

int wireup_unpublish(const char *service, struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = has_names(err) ? launcher->unpublish(service, err) : -1;
    pthread_mutex_unlock(&mutex);
    return result;
}

char *wireup_lookup(const char *service, struct error *err)
{
    pthread_mutex_lock(&mutex);
    char *port = has_names(err) ? launcher->lookup(service, err) : NULL;
    pthread_mutex_unlock(&mutex);
    return port;
}

char *wireup_process_sets(void)
{
    pthread_mutex_lock(&mutex);
    char *sets = is_open && launcher->process_sets ? launcher->process_sets() : NULL;
    pthread_mutex_unlock(&mutex);
    return sets;
}

/* Another thread may be waiting long for an answer, and a record that is lost does no harm. */
void wireup_tell_wait(const struct wait_record *record)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    if (is_open && launcher->tell_wait)
        launcher->tell_wait(record);
    pthread_mutex_unlock(&mutex);
}

/* Without the mutex, whose holder may be the caller, or may never let go. */
void wireup_abort(int status)
{
    last_flush();
    if (is_open)
        launcher->abort(status);
    _exit(status != 0 && status % 256 == 0 ? 1 : status);
}
