/* region: registers memory, and makes the demands of mr_mode. */

#include <dlfcn.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/stand_in.h"
#include "tests/fabric/strict/objects.h"

/* The high bits of each key that we choose, by which an initiator knows one. */
#define KEY_PREFIX ((uint64_t)0x6b65)
#define KEY_PREFIX_SHIFT 48

/* Linux maps nothing below the first, and no region in a test is as long as the second. */
#define LOWEST_ADDRESS ((uint64_t)1 << 16)
#define HIGHEST_OFFSET ((uint64_t)1 << 40)

static uint64_t choose_key(void)
{
    /* No two domains share a key, so that one used with the wrong endpoint fails. */
    static atomic_uint count;
    uint64_t process = (uint64_t)getpid() & 0xffff;
    uint64_t serial = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
    return KEY_PREFIX << KEY_PREFIX_SHIFT | process << 32 | serial;
}

void region_check_remote(const struct domain *domain, struct fi_rma_iov remote, const char *call)
{
    REQUIRE(remote.key != FI_KEY_NOTAVAIL, "%s: the key is FI_KEY_NOTAVAIL", call);
    if (domain->mr_mode & FI_MR_PROV_KEY)
        REQUIRE(remote.key >> KEY_PREFIX_SHIFT == KEY_PREFIX,
                "%s: FI_MR_PROV_KEY: the key did not come from fi_mr_key", call);
    if (domain->mr_mode & FI_MR_VIRT_ADDR)
        REQUIRE(remote.addr >= LOWEST_ADDRESS, "%s: FI_MR_VIRT_ADDR: the target is an offset",
                call);
    else
        REQUIRE(remote.addr < HIGHEST_OFFSET,
                "%s: without FI_MR_VIRT_ADDR the target must be an offset", call);
}

static bool contains(struct iovec outer, struct iovec inner)
{
    uintptr_t offset = (uintptr_t)inner.iov_base - (uintptr_t)outer.iov_base;
    return offset <= outer.iov_len && inner.iov_len <= outer.iov_len - offset;
}

struct region *region_for_buffer(const struct endpoint *endpoint, void *desc, struct iovec memory,
                                 uint64_t access, const char *call)
{
    const struct domain *domain = endpoint->domain;
    if (memory.iov_len == 0)
        return NULL;
    if (!desc) {
        REQUIRE(!(domain->mr_mode & FI_MR_LOCAL), "%s: FI_MR_LOCAL: the buffer has no desc", call);
        return NULL;
    }
    REQUIRE(tfind(desc, &domain->regions, compare_pointers),
            "%s: the desc is not that of an open region of this domain", call);
    struct region *region = desc;
    REQUIRE(contains(region->memory, memory), "%s: the buffer is outside the region of its desc",
            call);
    REQUIRE(region->access & access, "%s: the region's access flags do not allow it", call);
    if (domain->mr_mode & FI_MR_ENDPOINT)
        REQUIRE(region->real && region->endpoint == endpoint,
                "%s: FI_MR_ENDPOINT: the region is not bound to this endpoint and enabled", call);
    return region;
}

/* Lets peers reach it. The real provider checks their keys, ranges and access. */
static void enable(struct region *region)
{
    int status = fi_mr_reg(region->domain->real, region->bytes, region->memory.iov_len,
                           region->access, 0, region->key, 0, &region->real, NULL);
    REQUIRE(status != -FI_ENOKEY, "fi_mr_reg: the requested key is in use");
    REQUIRE(status == 0, "fi_mr_reg: the real provider says: %s", fi_strerror(-status));
    region->handle.key = region->key;
}

static int bind_region(struct fid *fid, struct fid *target, uint64_t flags)
{
    struct region *region = (struct region *)fid;
    struct endpoint *endpoint = (struct endpoint *)target;
    domain_enter(region->domain);
    REQUIRE(region->domain->mr_mode & FI_MR_ENDPOINT, "fi_mr_bind: mr_mode has no FI_MR_ENDPOINT");
    REQUIRE(target->fclass == FI_CLASS_EP && endpoint->domain == region->domain && !flags,
            "fi_mr_bind: it takes an endpoint of the same domain, and no flags");
    REQUIRE(endpoint->enabled, "fi_mr_bind: the endpoint is not enabled");
    REQUIRE(!region->endpoint, "fi_mr_bind: the region is already bound");
    region->endpoint = endpoint;
    endpoint->regions++;
    return domain_leave(region->domain, 0);
}

static int control(struct fid *fid, int command, void *argument)
{
    (void)argument;
    struct region *region = (struct region *)fid;
    domain_enter(region->domain);
    if (command != FI_ENABLE)
        report_unsupported();
    if (!region->real) {
        REQUIRE(region->endpoint, "fi_mr_enable: FI_MR_ENDPOINT: the region is not bound");
        enable(region);
    }
    return domain_leave(region->domain, 0);
}

static int close_region(struct fid *fid)
{
    struct region *region = (struct region *)fid;
    struct domain *domain = region->domain;
    domain_enter(domain);
    REQUIRE(region->operations == 0, "fi_close: an operation still uses the region");
    int status = region->real ? fi_close(&region->real->fid) : 0;
    if (region->endpoint)
        region->endpoint->regions--;
    tdelete(region, &domain->regions, compare_pointers);
    domain->children--;
    report_count(COUNT_REGIONS_OPEN, -1);
    free(region);
    return domain_leave(domain, status);
}

static struct fi_ops fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_region,
    .bind = bind_region,
    .control = control,
    .ops_open = UNSUPPORTED,
};

static bool is_mapped(struct iovec memory)
{
    size_t into_page = (uintptr_t)memory.iov_base % (size_t)getpagesize();
    return msync((char *)memory.iov_base - into_page, into_page + memory.iov_len, MS_ASYNC) == 0;
}

static void *map_device_memory(struct iovec memory)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(stand_in_map_for_nic) *map = driver ? dlsym(driver, "stand_in_map_for_nic") : NULL;
    REQUIRE(map, "fi_mr_reg: device memory needs the stand-in for the CUDA driver");
    dlclose(driver);
    return map(memory.iov_base, memory.iov_len);
}

static int register_attr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
                         struct fid_mr **out)
{
    struct domain *domain = (struct domain *)fid;
    domain_enter(domain);
    REQUIRE(attr->iov_count == 1, "fi_mr_reg: mr_iov_limit is 1");
    REQUIRE(!attr->offset && !flags, "fi_mr_reg: offset and flags must be 0");
    bool is_host = attr->iface == FI_HMEM_SYSTEM;
    REQUIRE(is_host || domain->has_hmem, "fi_mr_reg: device memory needs FI_HMEM");
    if (is_host && domain->mr_mode & FI_MR_ALLOCATED)
        REQUIRE(is_mapped(*attr->mr_iov), "fi_mr_reg: FI_MR_ALLOCATED: the memory is not mapped");
    struct region *region = allocate(sizeof *region);
    *region = (struct region){
        .handle = {{FI_CLASS_MR, attr->context, &fid_calls}, region, FI_KEY_NOTAVAIL},
        .domain = domain,
        .memory = *attr->mr_iov,
        .bytes = is_host ? attr->mr_iov->iov_base : map_device_memory(*attr->mr_iov),
        .access = attr->access,
        .key = domain->mr_mode & FI_MR_PROV_KEY ? choose_key() : attr->requested_key,
    };
    if (!(domain->mr_mode & FI_MR_ENDPOINT))
        enable(region);
    tsearch(region, &domain->regions, compare_pointers);
    domain->children++;
    report_count(COUNT_REGIONS_OPENED, 1);
    report_count(COUNT_REGIONS_OPEN, 1);
    *out = &region->handle;
    return domain_leave(domain, 0);
}

static int register_buffer(struct fid *fid, const void *buffer, size_t length, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **out,
                           void *context)
{
    struct fi_mr_attr attr = {
        .mr_iov = &(struct iovec){(void *)buffer, length},
        .iov_count = 1,
        .access = access,
        .offset = offset,
        .requested_key = key,
        .context = context,
    };
    return register_attr(fid, &attr, flags, out);
}

struct fi_ops_mr region_calls = {
    .size = sizeof(struct fi_ops_mr),
    .reg = register_buffer,
    .regv = UNSUPPORTED,
    .regattr = register_attr,
};
