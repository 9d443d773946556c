#include "mpiexec/run/name_service.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

struct lookup {
    struct proc proc;
    uint32_t call;
    double until;
};

/* It exists while it is published or waited for. */
struct name {
    struct list_link others;
    char *service;
    bool published;
    bool once;
    struct proc owner;
    struct buffer value;
    struct lookup *waiting; /* oldest first */
    size_t waiting_count;
};

static struct name *find_or_add(struct name_service *names, const char *service)
{
    struct name *name = table_get(&names->by_service, bytes_of(service));
    if (!name) {
        name = memory_zeroed(1, sizeof *name);
        name->service = text_copy(service);
        table_put(&names->by_service, bytes_of(service), name);
        list_prepend(&names->all, &name->others);
    }
    return name;
}

static void free_name(void *value)
{
    struct name *name = value;
    buffer_free(&name->value);
    free(name->waiting);
    free(name->service);
    free(name);
}

static void drop_if_unused(struct name_service *names, struct name *name)
{
    if (name->published || name->waiting_count > 0)
        return;
    list_remove(&names->all, &name->others);
    free_name(table_remove(&names->by_service, bytes_of(name->service)));
}

static void hand_out(const struct name_service *names, struct name *name, struct proc proc,
                     uint32_t call)
{
    names->answer(names->arg, proc, call, true, buffer_bytes(&name->value));
    name->published = !name->once;
}

static void publish(const struct name_service *names, struct name *name, struct proc proc,
                    const struct name_request *request, double now)
{
    name->published = true;
    name->once = request->once;
    name->owner = proc;
    buffer_resize(&name->value, 0);
    buffer_append(&name->value, request->value);
    size_t kept = 0;
    for (size_t i = 0; i < name->waiting_count; i++) {
        struct lookup lookup = name->waiting[i];
        if (now < lookup.until && name->published)
            hand_out(names, name, lookup.proc, lookup.call);
        else if (now < lookup.until)
            name->waiting[kept++] = lookup;
    }
    name->waiting_count = kept;
}

static void look_up(const struct name_service *names, struct name *name, struct proc proc,
                    const struct name_request *request, double now)
{
    if (name->published) {
        hand_out(names, name, proc, request->call);
    } else if (request->wait) {
        double until = request->timeout ? now + request->timeout : INFINITY;
        name->waiting = memory_grow(name->waiting, name->waiting_count, sizeof *name->waiting);
        name->waiting[name->waiting_count++] = (struct lookup){proc, request->call, until};
    } else {
        names->answer(names->arg, proc, request->call, false, bytes_of(""));
    }
}

static void unpublish_all(struct name_service *names, struct proc proc)
{
    LIST_EACH (name, &names->all, struct name, others) {
        if (proc_equal(name->owner, proc))
            name->published = false;
        drop_if_unused(names, name);
    }
}

void name_service_serve(struct name_service *names, struct proc proc,
                        const struct name_request *request, double now)
{
    if (request->operation == NAME_UNPUBLISH_ALL) {
        unpublish_all(names, proc);
        names->answer(names->arg, proc, request->call, true, bytes_of(""));
        return;
    }
    struct name *name = find_or_add(names, request->service);
    if (request->operation == NAME_LOOKUP) {
        look_up(names, name, proc, request, now);
    } else if (request->operation == NAME_PUBLISH) {
        names->answer(names->arg, proc, request->call, !name->published, bytes_of(""));
        if (!name->published)
            publish(names, name, proc, request, now);
    } else {
        names->answer(names->arg, proc, request->call, name->published, bytes_of(""));
        name->published = false;
    }
    drop_if_unused(names, name);
}

void name_service_free(struct name_service *names)
{
    table_free(&names->by_service, free_name);
}
