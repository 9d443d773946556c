/* info: answers fi_getinfo as the chosen hardware would. */

#include <stdio.h>
#include <stdlib.h>

#include "tests/fabric/strict/objects.h"

#define DIRECTIONS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define CAPS (FI_MSG | FI_RMA | DIRECTIONS | FI_LOCAL_COMM | FI_REMOTE_COMM)

/* Zeros if FROM is NULL. */
static void *copy_of(const void *from, size_t size)
{
    void *copy = allocate(size);
    return from ? memcpy(copy, from, size) : copy;
}

static char *copy_text(const char *text)
{
    return text ? copy_of(text, strlen(text) + 1) : NULL;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    struct fi_info *copy = copy_of(info, sizeof *copy);
    REQUIRE(!copy->src_addr && !copy->dest_addr, "addresses in an fi_info are not supported");
    copy->next = NULL;
    copy->tx_attr = copy_of(copy->tx_attr, sizeof *copy->tx_attr);
    copy->rx_attr = copy_of(copy->rx_attr, sizeof *copy->rx_attr);
    copy->ep_attr = copy_of(copy->ep_attr, sizeof *copy->ep_attr);
    copy->domain_attr = copy_of(copy->domain_attr, sizeof *copy->domain_attr);
    copy->domain_attr->name = copy_text(copy->domain_attr->name);
    copy->fabric_attr = copy_of(copy->fabric_attr, sizeof *copy->fabric_attr);
    copy->fabric_attr->name = copy_text(copy->fabric_attr->name);
    copy->fabric_attr->prov_name = copy_text(copy->fabric_attr->prov_name);
    if (copy->nic) {
        struct fid_nic *nic = copy_of(copy->nic, sizeof *nic);
        nic->device_attr = copy_of(nic->device_attr, sizeof *nic->device_attr);
        nic->device_attr->name = copy_text(nic->device_attr->name);
        nic->bus_attr = copy_of(nic->bus_attr, sizeof *nic->bus_attr);
        nic->link_attr = copy_of(nic->link_attr, sizeof *nic->link_attr);
        copy->nic = nic;
    }
    return copy;
}

void fi_freeinfo(struct fi_info *info)
{
    while (info) {
        struct fi_info *next = info->next;
        if (info->nic) {
            free(info->nic->device_attr->name);
            free(info->nic->device_attr);
            free(info->nic->bus_attr);
            free(info->nic->link_attr);
            free(info->nic);
        }
        free(info->fabric_attr->prov_name);
        free(info->fabric_attr->name);
        free(info->fabric_attr);
        free(info->domain_attr->name);
        free(info->domain_attr);
        free(info->ep_attr);
        free(info->rx_attr);
        free(info->tx_attr);
        free(info);
        info = next;
    }
}

static size_t max_msg_size(const struct provider *provider)
{
    const char *text = getenv("STRICT_FABRIC_MAX_MSG");
    size_t size = text ? strtoull(text, NULL, 0) : SIZE_MAX;
    REQUIRE(size > 0, "STRICT_FABRIC_MAX_MSG must be a number of bytes");
    return size < provider->max_msg_size ? size : provider->max_msg_size;
}

static struct fi_info *describe(const struct provider *provider, const struct fi_info *hints,
                                uint32_t version, char *name, struct fi_bus_attr *bus)
{
    size_t largest = max_msg_size(provider);
    struct fi_tx_attr tx = {
        .caps = CAPS,
        .mode = provider->mode,
        .op_flags = hints->tx_attr->op_flags,
        .msg_order = provider->msg_order,
        .inject_size = provider->inject_size < largest ? provider->inject_size : largest,
        .size = TRANSMITS_MAX,
        .iov_limit = provider->iov_limit,
        .rma_iov_limit = 1,
    };
    struct fi_rx_attr rx = {
        .caps = CAPS,
        .mode = provider->mode,
        .msg_order = provider->msg_order,
        .size = RECEIVES_MAX,
        .iov_limit = provider->iov_limit,
    };
    struct fi_ep_attr ep = {
        .type = FI_EP_RDM,
        .max_msg_size = largest,
        .tx_ctx_cnt = 1,
        .rx_ctx_cnt = 1,
    };
    struct fi_domain_attr domain = {
        .name = name,
        .threading = FI_THREAD_DOMAIN,
        .control_progress = FI_PROGRESS_MANUAL,
        .data_progress = FI_PROGRESS_MANUAL,
        .resource_mgmt = FI_RM_ENABLED,
        .av_type = hints->domain_attr->av_type,
        .mr_mode = provider->mr_mode | (provider->optional_mr_mode & hints->domain_attr->mr_mode),
        .mr_key_size = 8,
        .cq_data_size = provider->cq_data_size,
        .cq_cnt = 256,
        .ep_cnt = 256,
        .mr_iov_limit = 1,
        .caps = FI_LOCAL_COMM | FI_REMOTE_COMM,
        .mr_cnt = 65536,
    };
    struct fi_fabric_attr fabric = {
        .name = (char *)provider->name,
        .prov_name = (char *)provider->prov_name,
        .prov_version = fi_version(),
        .api_version = version,
    };
    struct fi_link_attr link = {
        .state = FI_LINK_UP,
        .network_type = strncmp(name, "roce", strlen("roce")) == 0 ? "Ethernet" : "InfiniBand",
    };
    struct fid_nic nic = {
        .fid.fclass = FI_CLASS_NIC,
        .device_attr = &(struct fi_device_attr){.name = name},
        .bus_attr = bus,
        .link_attr = &link,
    };
    /* The real provider cannot turn a device's virtual address into the one at which it maps that.
     */
    uint64_t hmem = provider->mr_mode & FI_MR_VIRT_ADDR ? 0 : hints->caps & FI_HMEM;
    struct fi_info info = {
        .caps = CAPS | hmem,
        .mode = provider->mode,
        .tx_attr = &tx,
        .rx_attr = &rx,
        .ep_attr = &ep,
        .domain_attr = &domain,
        .fabric_attr = &fabric,
        .nic = bus ? &nic : NULL,
    };
    return fi_dupinfo(&info);
}

static bool has_all(uint64_t bits, uint64_t wanted)
{
    return (bits & wanted) == wanted;
}

static bool name_fits(const char *name, const char *wanted)
{
    return !wanted || strcmp(name, wanted) == 0;
}

static bool domain_fits(const struct fi_domain_attr *domain, const struct fi_domain_attr *hints)
{
    return name_fits(domain->name, hints->name) && has_all(hints->mr_mode, domain->mr_mode) &&
           (!hints->threading || hints->threading == domain->threading) &&
           hints->data_progress != FI_PROGRESS_AUTO && hints->cq_data_size <= domain->cq_data_size;
}

static bool transmit_fits(const struct fi_tx_attr *tx, const struct fi_tx_attr *hints)
{
    return has_all(tx->msg_order, hints->msg_order) && !hints->comp_order &&
           hints->inject_size <= tx->inject_size && hints->size <= tx->size &&
           hints->iov_limit <= tx->iov_limit && hints->rma_iov_limit <= tx->rma_iov_limit;
}

static bool receive_fits(const struct fi_rx_attr *rx, const struct fi_rx_attr *hints)
{
    return has_all(rx->msg_order, hints->msg_order) && !hints->comp_order &&
           hints->size <= rx->size && hints->iov_limit <= rx->iov_limit;
}

static bool fits(const struct fi_info *info, const struct fi_info *hints)
{
    return has_all(info->caps, hints->caps) && has_all(hints->mode, info->mode) &&
           (!hints->ep_attr->type || hints->ep_attr->type == FI_EP_RDM) &&
           hints->ep_attr->max_msg_size <= info->ep_attr->max_msg_size &&
           name_fits(info->fabric_attr->name, hints->fabric_attr->name) &&
           domain_fits(info->domain_attr, hints->domain_attr) &&
           transmit_fits(info->tx_attr, hints->tx_attr) &&
           receive_fits(info->rx_attr, hints->rx_attr);
}

/* Reads "name" or "name@domain:bus:device.function". Without an address there is no nic. */
static struct fi_info *describe_nic(const struct provider *provider, const struct fi_info *hints,
                                    uint32_t version, char *text)
{
    char *name = strsep(&text, "@");
    if (!text)
        return describe(provider, hints, version, name, NULL);
    struct fi_bus_attr bus = {.bus_type = FI_BUS_PCI};
    struct fi_pci_attr *pci = &bus.attr.pci;
    int fields = sscanf(text, "%hx:%hhx:%hhx.%hhx", &pci->domain_id, &pci->bus_id, &pci->device_id,
                        &pci->function_id);
    REQUIRE(fields == 4, "STRICT_FABRIC_NICS: %s is not a PCI address", text);
    return describe(provider, hints, version, name, &bus);
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    REQUIRE(!node && !service && !flags, "fi_getinfo: node, service and flags are not supported");
    const struct provider *provider = provider_chosen();
    *info = NULL;
    if (version > fi_version())
        return -FI_ENOSYS;
    if (!provider_passes(provider, getenv("FI_PROVIDER")))
        return -FI_ENODATA;
    if (hints && hints->fabric_attr && !provider_passes(provider, hints->fabric_attr->prov_name))
        return -FI_ENODATA;
    REQUIRE(!provider->getinfo_variable || getenv(provider->getinfo_variable),
            "%s must be set before fi_getinfo", provider->getinfo_variable);
    const char *uuid = strcmp(provider->name, "opx") == 0 ? getenv("FI_OPX_UUID") : "";
    REQUIRE(uuid && strlen(uuid) <= 32 && !uuid[strspn(uuid, "0123456789abcdefABCDEF")],
            "FI_OPX_UUID must be at most 32 hexadecimal digits");

    /* The copy has every attribute, which the hints need not. */
    struct fi_info *wanted = fi_dupinfo(hints);
    const char *setting = getenv("STRICT_FABRIC_NICS");
    char *nics = copy_text(setting ? setting : provider->domain_name);
    struct fi_info **end = info;
    for (char *rest = nics; rest;) {
        struct fi_info *found = describe_nic(provider, wanted, version, strsep(&rest, ","));
        if (hints && !fits(found, wanted)) {
            fi_freeinfo(found);
            continue;
        }
        *end = found;
        end = &found->next;
    }
    free(nics);
    fi_freeinfo(wanted);
    return *info ? 0 : -FI_ENODATA;
}
