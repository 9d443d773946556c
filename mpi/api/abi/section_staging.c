/* Contiguous copies of array sections, for collectives. See fortran_sections.h. */
#include "base/memory.h"
#include "mpi/api/abi/section_types.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/runs.h"
#include "mpi/p2p/request.h"

#include <stdlib.h>

struct staged_section {
    struct payload section; /* its type is retained */
    char *copy;
    char *before; /* the copy as it was when the call began; NULL if the call only reads it */
    struct staged_section *next;
};

/* Takes the place of a request's class, so that other requests pay nothing for it. */
struct staging_class {
    struct request_class class;
    const struct request_class *inner;
    struct staged_section *list;
    bool is_copied_back;
};

static void copy_in(struct staged_section *staged)
{
    payload_read(&staged->section, 0, staged->copy, staged->section.size);
    if (staged->before)
        memcpy(staged->before, staged->copy, staged->section.size);
}

/* A root's buffer may be a constant, so nothing is written without need. */
static bool has_changed(const struct staged_section *staged)
{
    return staged->before && memcmp(staged->before, staged->copy, staged->section.size) != 0;
}

/* A copy to a GPU for each changed byte would take too long. */
static void merge_changes_on_host(const struct staged_section *staged)
{
    size_t size = staged->section.size;
    char *present = memory_resize(NULL, size, 1);
    payload_read(&staged->section, 0, present, size);
    for (size_t i = 0; i < size; i++) {
        if (staged->copy[i] != staged->before[i])
            present[i] = staged->copy[i];
    }
    payload_write(&staged->section, 0, present, size);
    free(present);
}

/* Meanwhile the program may have written to those parts of the section that the call leaves out. */
static void copy_back_changes(const struct staged_section *staged)
{
    if (payload_is_on_device(&staged->section)) {
        merge_changes_on_host(staged);
        return;
    }
    struct runs runs;
    size_t offset = 0;
    runs_begin(&runs, staged->section.type, 0, staged->section.size);
    for (struct contiguous_run run; runs_next(&runs, &run); offset += run.length) {
        char *to = address_add(staged->section.base, run.displacement);
        for (size_t i = 0; i < run.length; i++) {
            if (staged->copy[offset + i] != staged->before[offset + i])
                to[i] = staged->copy[offset + i];
        }
    }
    runs_end(&runs);
}

static void destroy_list(struct staged_section *list)
{
    while (list) {
        struct staged_section *next = list->next;
        object_release(list->section.type);
        free(list->copy);
        free(list->before);
        free(list);
        list = next;
    }
}

void *volley_fortran_stage(struct staged_section **list, const struct descriptor *section,
                           bool is_written)
{
    struct datatype *type = section_bytes_type(section);
    size_t size = (size_t)type->size;
    struct staged_section *staged = memory_zeroed(1, sizeof *staged);
    staged->section = (struct payload){section->base, type, size};
    staged->copy = memory_resize(NULL, size, 1);
    staged->before = is_written ? memory_resize(NULL, size, 1) : NULL;
    staged->next = *list;
    *list = staged;
    copy_in(staged);
    return staged->copy;
}

static struct staging_class *staging_of(const struct request *request)
{
    return (struct staging_class *)request->class;
}

static int start(struct request *request)
{
    struct staging_class *staging = staging_of(request);
    for (struct staged_section *staged = staging->list; staged; staged = staged->next)
        copy_in(staged);
    staging->is_copied_back = false;
    return staging->inner->start(request);
}

/* MPI_Request_get_status may have reported it already. */
static int report(struct request *request, MPI_Status *status)
{
    struct staging_class *staging = staging_of(request);
    for (struct staged_section *staged = staging->list; staged; staged = staged->next) {
        if (!staging->is_copied_back && has_changed(staged))
            copy_back_changes(staged);
    }
    staging->is_copied_back = true;
    if (staging->inner->report)
        return staging->inner->report(request, status);
    status_store(status, &request->outcome);
    return outcome_result(&request->outcome);
}

static void destroy(struct request *request)
{
    struct staging_class *staging = staging_of(request);
    request->class = staging->inner;
    if (request->class->destroy)
        request->class->destroy(request);
    destroy_list(staging->list);
    free(staging);
}

static void keep_with(struct request *request, struct staged_section *list)
{
    struct staging_class *staging = memory_zeroed(1, sizeof *staging);
    *staging = (struct staging_class){*request->class, request->class, list, false};
    staging->class.start = request->class->start ? start : NULL;
    staging->class.report = report;
    staging->class.destroy = destroy;
    vci_lock(request->vci);
    request->class = &staging->class;
    vci_unlock(request->vci);
}

void volley_fortran_unstage(struct staged_section *list, int request)
{
    struct request *found = OBJECT_FIND(OBJECT_REQUEST, request);
    if (found) {
        keep_with(found, list);
        return;
    }
    for (struct staged_section *staged = list; staged; staged = staged->next) {
        if (has_changed(staged))
            payload_write(&staged->section, 0, staged->copy, staged->section.size);
    }
    destroy_list(list);
}
