#include "mpi/transport/ofi/provider.h"

#include "base/idset.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/device/device.h"
#include "mpi/transport/ofi/ofi.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"
#include "process/procfs.h"

#include <rdma/fi_errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct provider provider;

/* The best first. psm3 also runs on the NICs that verbs is made for. */
static const struct {
    const char *name;
    bool is_onloaded; /* its protocol runs only while it is polled */
} hardware_providers[] = {
    {"cxi", false}, {"efa", false}, {"opx", true}, {"psm2", true}, {"verbs", false}, {"psm3", true},
};

/* Older versions of the API hide EFA's RDMA. */
#define NEWEST_API FI_VERSION(1, 18)

/* FI_OPT_EFA_EMULATED_READ and _WRITE, which the headers before 1.18 lack. */
enum {
    EFA_EMULATED_READ = -(0xefa << 16) + 1,
    EFA_EMULATED_WRITE,
};

/* These providers let processes talk only if they have the same UUID, which should be their job's
 * alone. */
static void name_the_job(void)
{
    char *hex = text_hex((struct bytes){(const char *)&job.id, sizeof job.id});
    char *uuid = text_format("%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex, hex + 4);
    char *digits = text_format("%s%s", hex, hex);
    setenv("FI_PSM2_UUID", uuid, false);
    setenv("FI_PSM3_UUID", uuid, false);
    setenv("FI_OPX_UUID", digits, false);
    free(digits);
    free(uuid);
    free(hex);
}

/* The modes are all that we can obey. Each provider answers with those that it demands. */
static int list_offers(uint64_t more_caps, struct fi_info **offers)
{
    struct fi_info *hints = memory_check(libfabric.dupinfo(NULL));
    hints->caps = FI_MSG | FI_RMA | more_caps;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | FI_MR_HMEM;
    int code =
        libfabric.getinfo(MIN(libfabric.version(), NEWEST_API), NULL, NULL, 0, hints, offers);
    libfabric.freeinfo(hints);
    return code;
}

/* A name such as "verbs;ofi_rxm" begins with the provider that moves the data. */
static bool has_core(const struct fi_info *offer, const char *name)
{
    struct bytes names = bytes_of(offer->fabric_attr->prov_name);
    return bytes_equal(bytes_split(&names, ';'), bytes_of(name));
}

/* psm3 uses sockets on any other interface. */
static bool is_psm3_without_nic(const struct fi_info *offer)
{
    if (!has_core(offer, "psm3"))
        return false;
    char *device = text_format("/sys/class/infiniband/%s", offer->domain_attr->name);
    bool is_absent = access(device, F_OK) != 0;
    free(device);
    return is_absent;
}

/* The place in hardware_providers, or just past it. */
static size_t place_of(const struct fi_info *offer)
{
    size_t place = is_psm3_without_nic(offer) ? COUNT_OF(hardware_providers) : 0;
    while (place < COUNT_OF(hardware_providers) && !has_core(offer, hardware_providers[place].name))
        place++;
    return place;
}

/* verbs gives its fabrics one name whether they are InfiniBand or Ethernet. */
static bool is_roce(const struct fi_info *offer)
{
    const struct fi_link_attr *link = offer->nic ? offer->nic->link_attr : NULL;
    return has_core(offer, "verbs") && link && link->network_type &&
           text_equal(link->network_type, "Ethernet");
}

/* Less is better. Where a node has both, its Ethernet NIC is seldom meant for MPI. */
static size_t preference_for(const struct fi_info *offer)
{
    return 2 * place_of(offer) + (is_roce(offer) || is_psm3_without_nic(offer));
}

static bool is_hardware(const struct fi_info *offer)
{
    return place_of(offer) < COUNT_OF(hardware_providers);
}

/* shm and sm2 do not leave the node, and efa-direct sends no more than one packet's worth. */
static bool is_usable(const struct fi_info *offer)
{
    if (has_core(offer, "shm") || has_core(offer, "sm2") ||
        text_equal(offer->fabric_attr->name, "efa-direct"))
        return false;
    bool is_on_interface = text_equal(offer->domain_attr->name, cvars.tcp_interface);
    return is_hardware(offer) || !*cvars.tcp_interface || is_on_interface;
}

static const struct fi_info *find_best(const struct fi_info *offers)
{
    const struct fi_info *best = NULL;
    for (const struct fi_info *offer = offers; offer; offer = offer->next)
        if (is_usable(offer) && (!best || preference_for(offer) < preference_for(best)))
            best = offer;
    return best;
}

/* Not every provider gives a PCI address, but each names its domains after the kernel's devices. */
static struct buffer read_local_cpus(const struct fi_info *offer)
{
    const struct fi_bus_attr *bus = offer->nic ? offer->nic->bus_attr : NULL;
    if (bus && bus->bus_type == FI_BUS_PCI) {
        const struct fi_pci_attr *pci = &bus->attr.pci;
        return procfs_read("/sys/bus/pci/devices/%04x:%02x:%02x.%x/local_cpulist", pci->domain_id,
                           pci->bus_id, pci->device_id, pci->function_id);
    }
    return procfs_read("/sys/class/infiniband/%s/device/local_cpulist", offer->domain_attr->name);
}

/* How many of the CPUs that we may use are attached to the same socket or die as the NIC. */
static int count_near_cpus(const struct fi_info *offer, const cpu_set_t *own)
{
    struct buffer file = read_local_cpus(offer);
    struct idset near = {0};
    idset_parse(&near, bytes_trim(buffer_bytes(&file)), UINT32_MAX - 1);
    int count = 0;
    for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        count += CPU_ISSET(cpu, own) && idset_has(&near, cpu);
    idset_free(&near);
    buffer_free(&file);
    return count;
}

/* NICs on another fabric may not reach each other. */
static bool is_alternative(const struct fi_info *offer, const struct fi_info *first)
{
    return text_equal(offer->fabric_attr->prov_name, first->fabric_attr->prov_name) &&
           text_equal(offer->fabric_attr->name, first->fabric_attr->name) &&
           preference_for(offer) == preference_for(first);
}

static bool has_nic_of(const struct fi_info *const *offers, size_t count,
                       const struct fi_info *offer)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(offers[i]->domain_attr->name, offer->domain_attr->name))
            return true;
    return false;
}

/* The node's ranks take turns among NICs that are equally near. */
static const struct fi_info *find_nearest(const struct fi_info *first)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    const struct fi_info **nearest = memory_grow(NULL, 0, sizeof(struct fi_info *));
    nearest[0] = first;
    size_t count = 1;
    int most = count_near_cpus(first, &own);
    for (const struct fi_info *offer = first->next; offer; offer = offer->next) {
        if (!is_alternative(offer, first) || has_nic_of(nearest, count, offer))
            continue;
        int near = count_near_cpus(offer, &own);
        if (near < most)
            continue;
        if (near > most)
            count = 0;
        most = near;
        nearest = memory_resize(nearest, count + 1, sizeof(struct fi_info *));
        nearest[count++] = offer;
    }
    const struct fi_info *chosen = nearest[(size_t)job.local_rank % count];
    free(nearest);
    return chosen;
}

/* FI_HMEM makes libfabric load and start CUDA, so only a program that has done that asks for it. */
static struct fi_info *choose_nic(const struct fi_info *best)
{
    struct fi_info *offers = NULL;
    if (device_has_driver() && list_offers(FI_HMEM, &offers) == 0) {
        const struct fi_info *for_gpus = find_best(offers);
        if (for_gpus && is_alternative(for_gpus, best))
            best = for_gpus;
    }
    struct fi_info *chosen = memory_check(libfabric.dupinfo(find_nearest(best)));
    libfabric.freeinfo(offers);
    return chosen;
}

static void adopt(const struct fi_info *best)
{
    provider.is_hardware = is_hardware(best);
    provider.info = provider.is_hardware ? choose_nic(best) : memory_check(libfabric.dupinfo(best));
    provider.name =
        text_format("%s%s", best->fabric_attr->prov_name, is_roce(best) ? "(RoCE)" : "");
    bool is_onloaded = provider.is_hardware ? hardware_providers[place_of(best)].is_onloaded
                                            : is_psm3_without_nic(best);
    /* The descriptor of net, a forerunner of tcp in 1.17, is always readable. */
    provider.can_wake = !is_onloaded && !has_core(best, "net");
    /* rxd loses its place in an incoming write when a receive takes a message that came early. */
    provider.has_rdma = !strstr(best->fabric_attr->prov_name, "ofi_rxd");
    provider.has_offloaded_rdma = provider.has_rdma && provider.is_hardware && !is_onloaded;
    provider.uses_tcp = has_core(best, "tcp") || has_core(best, "net");
}

static int explain_lack(struct error *err)
{
    error_set(err, "libfabric has no provider for reliable messages and RMA between nodes");
    const char *wanted = getenv("FI_PROVIDER");
    if (wanted)
        error_advise(err, "FI_PROVIDER is %s", text_excerpt(bytes_of(wanted)).text);
    if (*cvars.tcp_interface)
        error_advise(err, "the interface is %s", cvars.tcp_interface);
    return error_advise(err, "FI_LOG_LEVEL=warn shows why each was left out");
}

int provider_choose(bool hardware_only, struct error *err)
{
    name_the_job();
    struct fi_info *offers = NULL;
    int code = list_offers(0, &offers);
    if (code && code != -FI_ENODATA)
        return libfabric_explain(err, "fi_getinfo", code);
    const struct fi_info *best = code ? NULL : find_best(offers);
    int result = best ? 0 : explain_lack(err);
    if (best && hardware_only && !is_hardware(best))
        result = error_set(err, "libfabric has no provider for a NIC of this node");
    else if (best)
        adopt(best);
    libfabric.freeinfo(offers);
    return result;
}

/* Older EFA devices lack RDMA, which their provider then imitates. */
static bool efa_has(struct fid_ep *endpoint, int option_of_emulation)
{
    bool is_emulated = true;
    size_t size = sizeof is_emulated;
    return fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, option_of_emulation, &is_emulated, &size) ==
               0 &&
           !is_emulated;
}

void provider_examine(struct fid_ep *endpoint)
{
    if (has_core(provider.info, "efa"))
        provider.has_offloaded_rdma =
            efa_has(endpoint, EFA_EMULATED_READ) && efa_has(endpoint, EFA_EMULATED_WRITE);
}
