/* domain: opens fabrics and domains, and keeps two threads out of one domain. */

#include <stdlib.h>

#include "tests/fabric/strict/objects.h"
#include "tests/fabric/strict/real.h"

/* The order is relaxed so that this check does not hide a missing lock from ThreadSanitizer. */
void domain_enter(struct domain *domain)
{
    bool taken = atomic_exchange_explicit(&domain->entered, true, memory_order_relaxed);
    REQUIRE(!taken, "FI_THREAD_DOMAIN: two threads are in one domain at once");
    real_ignore_leaks(true);
}

int domain_leave(struct domain *domain, ssize_t status)
{
    real_ignore_leaks(false);
    atomic_store_explicit(&domain->entered, false, memory_order_relaxed);
    return (int)status;
}

bool domain_one_in(struct domain *domain, unsigned n)
{
    /* Knuth's linear congruential generator, whose low bits are poor. */
    domain->random = domain->random * 6364136223846793005U + 1442695040888963407U;
    return (domain->random >> 33) % n == 0;
}

int compare_pointers(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int close_domain(struct fid *fid)
{
    struct domain *domain = (struct domain *)fid;
    domain_enter(domain);
    REQUIRE(domain->children == 0, "fi_close: a domain still has %d open objects",
            domain->children);
    int status = fi_close(&domain->real->fid);
    domain->fabric->domains--;
    domain_leave(domain, status);
    free(domain);
    return status;
}

static struct fi_ops domain_fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_domain,
    .bind = UNSUPPORTED,
    .control = UNSUPPORTED,
    .ops_open = UNSUPPORTED,
};

static struct fi_ops_domain domain_calls = {
    .size = sizeof(struct fi_ops_domain),
    .av_open = address_vector_open,
    .cq_open = completion_queue_open,
    .endpoint = endpoint_open,
    .scalable_ep = UNSUPPORTED,
    .cntr_open = UNSUPPORTED,
    .poll_open = UNSUPPORTED,
    .stx_ctx = UNSUPPORTED,
    .srx_ctx = UNSUPPORTED,
    .query_atomic = UNSUPPORTED,
};

static int open_domain(struct fid_fabric *handle, struct fi_info *info, struct fid_domain **out,
                       void *context)
{
    struct fabric *fabric = (struct fabric *)handle;
    const struct provider *provider = provider_chosen();
    if (provider->domain_variable && !getenv(provider->domain_variable))
        return -FI_ENOSYS;
    int mr_mode = info->domain_attr->mr_mode;
    REQUIRE((mr_mode & provider->mr_mode) == provider->mr_mode,
            "fi_domain: mr_mode lacks bits that fi_getinfo returned");
    struct fid_domain *real;
    int status = fi_domain(fabric->real, fabric->real_info, &real, NULL);
    if (status < 0)
        return status;
    const char *seed = getenv("STRICT_FABRIC_SEED");
    struct domain *domain = allocate(sizeof *domain);
    *domain = (struct domain){
        .handle = {{FI_CLASS_DOMAIN, context, &domain_fid_calls}, &domain_calls, &region_calls},
        .real = real,
        .fabric = fabric,
        .provider = provider,
        .mr_mode = mr_mode,
        .has_hmem = info->caps & FI_HMEM,
        .random = seed ? strtoull(seed, NULL, 0) : 1,
    };
    fabric->domains++;
    *out = &domain->handle;
    return 0;
}

static int close_fabric(struct fid *fid)
{
    struct fabric *fabric = (struct fabric *)fid;
    REQUIRE(fabric->domains == 0, "fi_close: a fabric still has an open domain");
    int status = fi_close(&fabric->real->fid);
    real_free_info(fabric->real_info);
    free(fabric);
    return status;
}

static struct fi_ops fabric_fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_fabric,
    .bind = UNSUPPORTED,
    .control = UNSUPPORTED,
    .ops_open = UNSUPPORTED,
};

static struct fi_ops_fabric fabric_calls = {
    .size = sizeof(struct fi_ops_fabric),
    .domain = open_domain,
    .passive_ep = UNSUPPORTED,
    .eq_open = UNSUPPORTED,
    .wait_open = UNSUPPORTED,
    .trywait = completion_queue_trywait,
};

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    struct fabric *opened = allocate(sizeof *opened);
    int status = real_open_fabric(&opened->real_info, &opened->real);
    if (status < 0) {
        free(opened);
        return status;
    }
    /* The real provider does not ask for virtual addresses, but uses them if it is told to. */
    opened->real_info->domain_attr->mr_mode = provider_chosen()->mr_mode & FI_MR_VIRT_ADDR;
    opened->handle = (struct fid_fabric){
        {FI_CLASS_FABRIC, context, &fabric_fid_calls}, &fabric_calls, attr->api_version};
    *fabric = &opened->handle;
    return 0;
}
