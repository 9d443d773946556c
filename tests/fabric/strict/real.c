#include "tests/fabric/strict/real.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fabric/strict/report.h"

static struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
    __typeof__(fi_version) *version;
} real;

static void (*lsan_disable)(void);
static void (*lsan_enable)(void);

static void *find(void *library, const char *name, const char *version)
{
    void *function = dlvsym(library, name, version);
    REQUIRE(function, "STRICT_FABRIC_LIBRARY has no %s", name);
    return function;
}

/* Loading the real library has side effects, which a program expects during its own dlopen. */
__attribute__((constructor)) static void load(void)
{
    const char *path = getenv("STRICT_FABRIC_LIBRARY");
    REQUIRE(path && strchr(path, '/'), "STRICT_FABRIC_LIBRARY must be the path of a libfabric");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library, "%s", dlerror());
    real.getinfo = find(library, "fi_getinfo", "FABRIC_1.3");
    real.freeinfo = find(library, "fi_freeinfo", "FABRIC_1.3");
    real.fabric = find(library, "fi_fabric", "FABRIC_1.1");
    real.strerror = find(library, "fi_strerror", "FABRIC_1.0");
    real.version = find(library, "fi_version", "FABRIC_1.0");
    lsan_disable = dlsym(RTLD_DEFAULT, "__lsan_disable");
    lsan_enable = dlsym(RTLD_DEFAULT, "__lsan_enable");
}

uint32_t fi_version(void)
{
    return real.version();
}

const char *fi_strerror(int errnum)
{
    return real.strerror(errnum);
}

void real_ignore_leaks(bool ignore)
{
    void (*call)(void) = ignore ? lsan_disable : lsan_enable;
    if (call)
        call();
}

static char *provider_name(void)
{
    char *name = getenv("STRICT_FABRIC_REAL_PROVIDER");
    if (name)
        return name;
    /* In 1.17 "tcp" needs ofi_rxm, which is slow to open and ignores FI_DELIVERY_COMPLETE. */
    return real.version() < FI_VERSION(1, 18) ? "net" : "tcp";
}

static int get_info(struct fi_info **info)
{
    char *interface = getenv("FI_TCP_IFACE");
    struct fi_info hints = {
        .caps = FI_MSG | FI_RMA,
        .addr_format = FI_SOCKADDR_IN,
        .tx_attr = &(struct fi_tx_attr){.msg_order = FI_ORDER_SAS},
        .rx_attr = &(struct fi_rx_attr){.msg_order = FI_ORDER_SAS},
        .ep_attr = &(struct fi_ep_attr){.type = FI_EP_RDM},
        .domain_attr = &(struct fi_domain_attr){.name = interface ? interface : "lo",
                                                .threading = FI_THREAD_SAFE,
                                                .data_progress = FI_PROGRESS_MANUAL},
        .fabric_attr = &(struct fi_fabric_attr){.prov_name = provider_name()},
    };
    return real.getinfo(FI_VERSION(1, 17), NULL, NULL, 0, &hints, info);
}

/* The real library reads FI_PROVIDER once, and must not find the hardware's name there. */
static void hide_provider_variable(void)
{
    const char *value = getenv("FI_PROVIDER");
    if (!value)
        return;
    char *saved = strdup(value);
    setenv("FI_PROVIDER", provider_name(), 1);
    struct fi_info *info;
    if (get_info(&info) == 0)
        real.freeinfo(info);
    setenv("FI_PROVIDER", saved, 1);
    free(saved);
}

int real_open_fabric(struct fi_info **info, struct fid_fabric **fabric)
{
    /* The real library calls its own exported functions, and would get ours. */
    REQUIRE(!dlsym(dlopen(NULL, RTLD_NOW), "fi_fabric"), "load this layer with RTLD_LOCAL");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hide_provider_variable);
    int status = get_info(info);
    REQUIRE(status == 0, "the real provider %s finds no IPv4 interface; see FI_TCP_IFACE",
            provider_name());
    status = real.fabric((*info)->fabric_attr, fabric, NULL);
    if (status < 0)
        real.freeinfo(*info);
    return status;
}

void real_free_info(struct fi_info *info)
{
    real.freeinfo(info);
}
