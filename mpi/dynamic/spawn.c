/* The parents' half of a spawn: the root opens a port, has the launcher start the children with its
 * name, and accepts them. */
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/dynamic/ports.h"
#include "mpi/object/checks.h"
#include "mpi/object/info.h"
#include "mpi/p2p/finalize.h"
#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/spawn_keys.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CHECK_INTERVAL (50 * MILLISECOND)

/* What the user asks for. It counts only at the root. */
struct spawn_arguments {
    int count;
    const char *const *programs;
    char **const *arguments; /* may be NULL */
    const int *sizes;
    const struct abi_handles *infos;
    MPI_Info only_info; /* in place of those, from MPI_Comm_spawn; otherwise 0 */
};

static MPI_Info info_handle_at(const struct spawn_arguments *call, int index)
{
    return call->only_info ? call->only_info : abi_handles_get(call->infos, OBJECT_INFO, index);
}

static struct info *info_at(const struct spawn_arguments *call, int index)
{
    return object_find(OBJECT_INFO, info_handle_at(call, index));
}

static int check_command(const struct spawn_arguments *call, int index)
{
    if (!call->programs[index] || !*call->programs[index])
        return fail(MPI_ERR_ARG, "command %d is %s", index,
                    call->programs[index] ? "empty" : "NULL");
    if (call->sizes[index] < 0)
        return fail(MPI_ERR_ARG, "maxprocs is %d", call->sizes[index]);
    if (info_handle_at(call, index) != MPI_INFO_NULL && !info_at(call, index))
        return refuse_handle(OBJECT_INFO, "array_of_info", false);
    return MPI_SUCCESS;
}

/* Sets *TOTAL to the number of processes, if the arguments are valid. */
static int check_arguments(const struct spawn_arguments *call, int *total)
{
    int code;
    if ((code = check_array(call->programs, "array_of_commands", call->count, "count")) ||
        (code = check_array(call->sizes, "array_of_maxprocs", call->count, "count")) ||
        (!call->only_info &&
         (code = check_array(call->infos, "array_of_info", call->count, "count"))))
        return code;
    int64_t sum = 0;
    for (int i = 0; i < call->count; i++) {
        if ((code = check_command(call, i)))
            return code;
        sum += call->sizes[i];
    }
    if (sum == 0 || sum > INT_MAX)
        return fail(MPI_ERR_ARG, "maxprocs asks for %ld processes", (long)sum);
    *total = (int)sum;
    return MPI_SUCCESS;
}

/* One on each line. A name alone stands for our own value. */
static void add_variables(struct strings *pairs, const char *lines)
{
    for (struct bytes rest = bytes_of(lines); rest.len > 0;) {
        char *line = text_from_bytes(bytes_split(&rest, '\n'));
        const char *own = strchr(line, '=') ? NULL : getenv(line);
        if (own || strchr(line, '=')) {
            strings_add(pairs, "env");
            strings_adopt(pairs, own ? text_format("%s=%s", line, own) : text_copy(line));
        }
        free(line);
    }
}

static void read_key(struct info *info, const char *name, struct strings *pairs)
{
    char *value = info_get(info, name);
    const struct spawn_key *key = value ? spawn_key_find(name, value) : NULL;
    if (key && key->use == SPAWN_KEY_VARIABLE) {
        add_variables(pairs, value);
    } else if (key) {
        strings_add(pairs, name);
        strings_add(pairs, value);
    }
    free(value);
}

static struct spawn_command read_command(const struct spawn_arguments *call, int index)
{
    struct spawn_command command = {
        .program = call->programs[index],
        .arguments = call->arguments ? call->arguments[index] : NULL,
        .size = call->sizes[index],
    };
    for (unsigned i = 0; i < spawn_key_count; i++) {
        const char *names[] = {spawn_keys[i].attribute, spawn_keys[i].macro, spawn_keys[i].name};
        for (size_t k = 0; k < COUNT_OF(names); k++)
            read_key(info_at(call, index), names[k], &command.info);
    }
    return command;
}

static int await_children(const struct spawn *spawn, int64_t deadline, struct leader_socket *leader)
{
    struct error err;
    do {
        int code = port_accept(spawn->port, MIN(deadline, timing_now() + CHECK_INTERVAL), leader);
        if (code)
            return code;
        if (wireup_follow_spawn(spawn, leader->fd < 0 ? SPAWN_CHECK : SPAWN_CONFIRM, &err) < 0)
            return fail(MPI_ERR_SPAWN, "%s", err.text);
        if (leader->fd >= 0)
            return MPI_SUCCESS;
    } while (timing_now() < deadline);
    wireup_follow_spawn(spawn, SPAWN_ABANDON, &err);
    return fail(MPI_ERR_SPAWN, "the children have not all called MPI_Init within the time limit");
}

static int start_children(const struct spawn_arguments *call, struct leader_socket *leader)
{
    int64_t deadline;
    char port[PEER_ADDRESS_SIZE];
    int code;
    if ((code = leader_socket_read_deadline(info_at(call, 0), cvars.connect_timeout, &deadline)) ||
        (code = port_open(port)))
        return code;
    struct spawn_command *commands = memory_zeroed(call->count, sizeof *commands);
    struct spawn spawn = {.commands = commands, .port = port, .id = comm_draw_context()};
    for (int i = 0; i < call->count; i++)
        if (call->sizes[i] > 0)
            commands[spawn.command_count++] = read_command(call, i);
    struct error err;
    if (wireup_spawn(&spawn, &err) < 0)
        code = fail(MPI_ERR_SPAWN, "%s", err.text);
    else
        code = await_children(&spawn, deadline, leader);
    leader->class = MPI_ERR_SPAWN;
    port_close(port);
    for (int i = 0; i < spawn.command_count; i++)
        strings_free(&commands[i].info);
    free(commands);
    return code;
}

static int spawn(const struct spawn_arguments *call, int root, struct comm *comm,
                 struct comm **intercomm, int *errcodes)
{
    int code = port_check_root(comm, root);
    if (code)
        return code;
    finalize_close_exited();
    int total = 0;
    if (comm->rank == root)
        code = check_arguments(call, &total);
    int bcast_code = mpi_bcast(&total, 1, datatype_named(MPI_INT), root,
                               comm_internal(comm, PURPOSE_SPAWN), BLOCKING);
    if (bcast_code)
        return bcast_code;
    struct leader_socket leader = leader_socket_on(-1, MPI_ERR_SPAWN);
    if (comm->rank == root && !code)
        code = start_children(call, &leader);
    code = port_create_intercomm(comm, root, &leader, code, intercomm);
    for (int i = 0; errcodes != MPI_ERRCODES_IGNORE && i < total; i++)
        errcodes[i] = code ? IN_ABI(MPI_ERR_SPAWN) : MPI_SUCCESS;
    return code;
}

int mpi_comm_spawn(const char *command, char *argv[], int maxprocs, struct info *info, int root,
                   struct comm *comm, struct comm **intercomm, int array_of_errcodes[])
{
    MPI_Info handle = info ? ((struct object *)info)->handle : MPI_INFO_NULL;
    struct spawn_arguments call = {1, &command, &argv, &maxprocs, NULL, handle};
    return spawn(&call, root, comm, intercomm, array_of_errcodes);
}

int mpi_comm_spawn_multiple(int count, char *array_of_commands[], char **array_of_argv[],
                            const int array_of_maxprocs[], const struct abi_handles *array_of_info,
                            int root, struct comm *comm, struct comm **intercomm,
                            int array_of_errcodes[])
{
    struct spawn_arguments call = {count,         (const char *const *)array_of_commands,
                                   array_of_argv, array_of_maxprocs,
                                   array_of_info, 0};
    return spawn(&call, root, comm, intercomm, array_of_errcodes);
}
