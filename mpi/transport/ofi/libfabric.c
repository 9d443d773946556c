#include "mpi/transport/ofi/libfabric.h"

#include "base/memory.h"
#include "config.h"

#include <dlfcn.h>
#include <string.h>

struct libfabric libfabric;

/* Each version fixes the layout of the structs. Later ones only add fields, which we do not use, so
 * a build with any headers runs on any library from 1.9 on. */
static const struct {
    const char *name;
    const char *version;
    void *field;
} symbols[] = {
    {"fi_version", "FABRIC_1.0", &libfabric.version},
    {"fi_getinfo", "FABRIC_1.3", &libfabric.getinfo},
    {"fi_dupinfo", "FABRIC_1.3", &libfabric.dupinfo},
    {"fi_freeinfo", "FABRIC_1.3", &libfabric.freeinfo},
    {"fi_fabric", "FABRIC_1.1", &libfabric.fabric},
    {"fi_strerror", "FABRIC_1.0", &libfabric.strerror},
};

int libfabric_load(struct error *err)
{
    void *library = dlopen("libfabric.so.1", RTLD_NOW);
    if (!library)
        return error_set(err, "%s", dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
#if HAVE_GLIBC
        void *function = dlvsym(library, symbols[i].name, symbols[i].version);
#else
        void *function = dlsym(library, symbols[i].name);
#endif
        if (!function)
            return error_set(err, "%s", dlerror());
        memcpy(symbols[i].field, &function, sizeof function);
    }
    return 0;
}

int libfabric_explain(struct error *err, const char *call, long code)
{
    return error_set(err, "%s: %s", call, libfabric.strerror((int)-code));
}

void signal_handlers_save(struct signal_handlers *handlers)
{
    *handlers = (struct signal_handlers){0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &handlers->actions[number]);
}

void signal_handlers_restore(const struct signal_handlers *handlers)
{
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *saved = &handlers->actions[number];
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved->sa_handler)
            sigaction(number, saved, NULL);
    }
}
