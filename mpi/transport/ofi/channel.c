#include "mpi/transport/ofi/channel.h"

#include "base/memory.h"
#include "mpi/wireup/peers.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    KEY_ATTEMPTS = 16,
};

static int open_completions(struct ofi_channel *channel)
{
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    if (provider.can_wake &&
        fi_cq_open(channel->domain, &attributes, &channel->completions, NULL) == 0) {
        if (fi_control(&channel->completions->fid, FI_GETWAIT, &channel->wait_fd) != 0)
            channel->wait_fd = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(channel->domain, &attributes, &channel->completions, NULL);
}

static int open_objects(struct ofi_channel *channel, struct error *err)
{
    struct fi_info *info = provider.info;
    struct fi_av_attr addresses = {.type = info->domain_attr->av_type};
    int code;
    if ((code = libfabric.fabric(info->fabric_attr, &channel->fabric, NULL)))
        return libfabric_explain(err, "fi_fabric", code);
    if ((code = fi_domain(channel->fabric, info, &channel->domain, NULL)))
        return libfabric_explain(err, "fi_domain", code);
    if ((code = fi_av_open(channel->domain, &addresses, &channel->addresses, NULL)))
        return libfabric_explain(err, "fi_av_open", code);
    if ((code = open_completions(channel)))
        return libfabric_explain(err, "fi_cq_open", code);
    if ((code = fi_endpoint(channel->domain, info, &channel->endpoint, NULL)))
        return libfabric_explain(err, "fi_endpoint", code);
    if ((code = fi_ep_bind(channel->endpoint, &channel->addresses->fid, 0)) ||
        (code = fi_ep_bind(channel->endpoint, &channel->completions->fid, FI_TRANSMIT | FI_RECV)))
        return libfabric_explain(err, "fi_ep_bind", code);
    if ((code = fi_enable(channel->endpoint)))
        return libfabric_explain(err, "fi_enable", code);
    return 0;
}

int channel_open(struct ofi_channel *channel, struct error *err)
{
    *channel = (struct ofi_channel){.wait_fd = -1};
    if (open_objects(channel, err) == 0)
        return 0;
    channel_close(channel);
    return -1;
}

/* Every object of libfabric's begins with its struct fid. */
static void close_object(void *object)
{
    if (object)
        fi_close(object);
}

static void close_registrations(struct ofi_channel *channel)
{
    LIST_EACH (region, &channel->regions, struct rdma_region, link) {
        close_object(region->registration);
        region->registration = NULL;
    }
}

/* Closing the endpoint takes back the receives, which use a region. But a region that is bound to
 * the endpoint has to go first. */
void channel_close(struct ofi_channel *channel)
{
    if (provider_demands(FI_MR_ENDPOINT))
        close_registrations(channel);
    close_object(channel->endpoint);
    close_registrations(channel);
    close_object(channel->completions);
    close_object(channel->addresses);
    close_object(channel->domain);
    close_object(channel->fabric);
    *channel = (struct ofi_channel){.wait_fd = -1, .pool = channel->pool};
}

/* Whoever knows a key can use the memory. */
static uint64_t make_key(void)
{
    uint64_t key = 0;
    if (!provider_demands(FI_MR_PROV_KEY) && getrandom(&key, sizeof key, 0) < 0)
        return FI_KEY_NOTAVAIL;
    size_t size = provider.info->domain_attr->mr_key_size;
    return size > 0 && size < sizeof key ? key & ((1ULL << (size * CHAR_BIT)) - 1) : key;
}

static int register_buffer(struct ofi_channel *channel, struct rdma_buffer buffer, uint64_t access,
                           struct fid_mr **registration)
{
    struct iovec bytes = {buffer.base, buffer.size};
    struct fi_mr_attr attributes = {.mr_iov = &bytes, .iov_count = 1, .access = access};
    if (buffer.device != RDMA_HOST) {
        if (!(provider.info->caps & FI_HMEM))
            return -FI_EOPNOTSUPP;
        attributes.iface = FI_HMEM_CUDA;
        attributes.device.cuda = buffer.device;
    }
    int code = -FI_ENOKEY;
    for (int attempt = 0; attempt < KEY_ATTEMPTS && code == -FI_ENOKEY; attempt++) {
        attributes.requested_key = make_key();
        code = fi_mr_regattr(channel->domain, &attributes, 0, registration);
    }
    if (code || !provider_demands(FI_MR_ENDPOINT))
        return code;
    if ((code = fi_mr_bind(*registration, &channel->endpoint->fid, 0)) ||
        (code = fi_mr_enable(*registration)))
        close_object(*registration);
    return code;
}

struct rdma_region *region_open(struct ofi_channel *channel, struct rdma_buffer buffer,
                                uint64_t access, struct error *err)
{
    struct fid_mr *registration;
    int code = register_buffer(channel, buffer, access, &registration);
    if (code) {
        libfabric_explain(err, "fi_mr_regattr", code);
        error_advise(err, "ulimit -l may be too low");
        return NULL;
    }
    struct rdma_region *region = memory_check(malloc(sizeof *region));
    *region = (struct rdma_region){
        .channel = channel, .is_exposed = access & FI_REMOTE_WRITE, .registration = registration};
    channel->exposed_regions += region->is_exposed;
    list_append(&channel->regions, &region->link);
    return region;
}

void region_close(struct rdma_region *region)
{
    if (region && region->registration) {
        close_object(region->registration);
        region->channel->exposed_regions -= region->is_exposed;
        list_remove(&region->channel->regions, &region->link);
    }
    free(region);
}
