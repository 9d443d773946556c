/* MPI_Comm_split_type: communicators of the processes that share a node, a part of one, or a
 * process set. */
#include "base/hash.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/checks.h"
#include "mpi/object/comm.h"
#include "mpi/object/info.h"
#include "mpi/object/process_sets.h"
#include "mpi/wireup/hardware.h"

#include <stdlib.h>
#include <string.h>

#define RESOURCE_KEY "mpi_hw_resource_type"

enum {
    NO_COLOR = -1
};

static int locate(int objects[HARDWARE_LEVELS])
{
    struct error err;
    if (hardware_locate(objects, &err) == 0)
        return MPI_SUCCESS;
    for (int level = 0; level < HARDWARE_LEVELS; level++)
        objects[level] = HARDWARE_ABSENT;
    return fail(MPI_ERR_OTHER, "%s", err.text);
}

static int64_t color_of_object(int level, int object)
{
    if (object < 0)
        return NO_COLOR;
    return (int64_t)(hash_add(hash_scramble(peer_node(job.self.rank)),
                              object * HARDWARE_LEVELS + level) >>
                     1);
}

static int64_t color_of_node(void)
{
    return color_of_object(0, 0);
}

static int color_by_hardware(const char *resource, int64_t *color)
{
    if (strcmp(resource, "mpi_shared_memory") == 0) {
        *color = color_of_node();
        return MPI_SUCCESS;
    }
    int level = hardware_level_named(resource);
    if (level < 0)
        return MPI_SUCCESS;
    int objects[HARDWARE_LEVELS];
    int code = locate(objects);
    *color = color_of_object(level, objects[level]);
    return code;
}

/* NULL unless SPLIT_TYPE is one of the ABI's own, such as OMPI_COMM_TYPE_NUMA. */
static const char *resource_of(int split_type)
{
    if (split_type < 0 || split_type >= abi_description.split_resource_count)
        return NULL;
    return abi_description.split_resources[split_type];
}

/* Those types leave no process out. One that is bound too widely goes with its node. */
static int color_by_abi_resource(const char *resource, int64_t *color)
{
    if (strcmp(resource, "cluster") == 0) {
        *color = 0;
        return MPI_SUCCESS;
    }
    int code = color_by_hardware(resource, color);
    if (*color == NO_COLOR)
        *color = color_of_node();
    return code;
}

static int64_t color_by_process_set(const char *name)
{
    struct group *group = process_set_group(NULL, name);
    bool is_member = group && group->rank != MPI_UNDEFINED;
    int64_t color = is_member ? (int64_t)(group_hash(group) >> 1) : NO_COLOR;
    object_release(group);
    return color;
}

static int color_by_hints(struct info *info, bool takes_process_set, int64_t *color)
{
    char *resource = info_get(info, RESOURCE_KEY);
    char *set = takes_process_set ? info_get(info, "mpi_pset_name") : NULL;
    int code = MPI_SUCCESS;
    if (resource && set)
        code = fail(MPI_ERR_INFO_KEY, "info has both " RESOURCE_KEY " and mpi_pset_name");
    else if (resource)
        code = color_by_hardware(resource, color);
    else if (set)
        *color = color_by_process_set(set);
    free(resource);
    free(set);
    return code;
}

/* Splits COMM at the highest level on which its members are not all in one place. */
static int split_unguided(struct comm *comm, struct info *info, struct comm **newcomm)
{
    int objects[HARDWARE_LEVELS];
    int located = locate(objects);
    /* Each colour and its negative, so that one maximum finds both ends of their range. */
    int64_t own[HARDWARE_LEVELS][2];
    int64_t most[HARDWARE_LEVELS][2];
    for (int level = 0; level < HARDWARE_LEVELS; level++) {
        own[level][0] = color_of_object(level, objects[level]);
        own[level][1] = -own[level][0];
    }
    int code = mpi_allreduce(own, most, sizeof own / sizeof(int64_t), datatype_named(MPI_INT64_T),
                             OBJECT_FIND(OBJECT_OP, MPI_MAX), comm, BLOCKING);
    int level = 0;
    while (!code && level < HARDWARE_LEVELS && most[level][0] == -most[level][1])
        level++;
    if (!code && level < HARDWARE_LEVELS)
        code = comm_split(comm, own[level][0], 0, newcomm);
    if (*newcomm && info)
        info_set(info, RESOURCE_KEY, hardware_level_name(level));
    return code ? code : located;
}

/* Some ranks may give MPI_UNDEFINED, so every type makes just one split of COMM itself. */
int mpi_comm_split_type(struct comm *comm, int split_type, int key, struct info *info,
                        struct comm **newcomm)
{
    int64_t color = NO_COLOR;
    int code = MPI_SUCCESS;
    if (split_type == MPI_COMM_TYPE_SHARED)
        color = color_of_node();
    else if (split_type == MPI_COMM_TYPE_HW_GUIDED || split_type == MPI_COMM_TYPE_RESOURCE_GUIDED)
        code = color_by_hints(info, split_type == MPI_COMM_TYPE_RESOURCE_GUIDED, &color);
    else if (split_type == MPI_COMM_TYPE_HW_UNGUIDED)
        code = comm_check_intra(comm, "comm");
    else if (resource_of(split_type))
        code = color_by_abi_resource(resource_of(split_type), &color);
    else if (split_type != MPI_UNDEFINED)
        code = fail(MPI_ERR_ARG, "split_type is %d", split_type);

    bool is_unguided = split_type == MPI_COMM_TYPE_HW_UNGUIDED && !code;
    int split = comm_split(comm, is_unguided ? 0 : color, key, newcomm);
    if (is_unguided && !split) {
        struct comm *participants = *newcomm;
        *newcomm = NULL;
        split = split_unguided(participants, info, newcomm);
        object_release(participants);
    }
    comm_apply_hints(*newcomm, info);
    return split ? split : code;
}

int mpi_get_hw_resource_info(struct info **hw_info)
{
    int code = check_started();
    if (code)
        return code;
    int objects[HARDWARE_LEVELS];
    code = locate(objects);
    if (code)
        return code;
    *hw_info = info_create();
    for (int level = 0; level < HARDWARE_LEVELS; level++)
        if (objects[level] != HARDWARE_ABSENT)
            info_set(*hw_info, hardware_level_name(level), objects[level] >= 0 ? "true" : "false");
    return MPI_SUCCESS;
}
