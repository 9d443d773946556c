/* address_vector: gives out addresses, which in a map are not indices. */

#include <stdlib.h>

#include "tests/fabric/strict/objects.h"

#define FIRST_IN_MAP ((fi_addr_t)0x5a << 40)

fi_addr_t address_vector_resolve(const struct address_vector *vector, fi_addr_t address)
{
    fi_addr_t index = address - vector->first;
    REQUIRE(index < vector->count, "the destination did not come from fi_av_insert");
    return index;
}

static int insert(struct fid_av *handle, const void *names, size_t count, fi_addr_t *addresses,
                  uint64_t flags, void *context)
{
    struct address_vector *vector = (struct address_vector *)handle;
    domain_enter(vector->domain);
    REQUIRE(!(flags & ~FI_MORE), "fi_av_insert: these flags are not supported");
    REQUIRE(addresses || vector->first == 0, "fi_av_insert: FI_AV_MAP needs fi_addr");
    int inserted = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = (const char *)names + i * vector->domain->provider->address_size;
        fi_addr_t index;
        bool valid = fi_av_insert(vector->real, name, 1, &index, 0, context) == 1;
        if (valid && index >= vector->count)
            vector->count = index + 1;
        if (addresses)
            addresses[i] = valid ? vector->first + index : FI_ADDR_NOTAVAIL;
        inserted += valid;
    }
    return domain_leave(vector->domain, inserted);
}

static int close_vector(struct fid *fid)
{
    struct address_vector *vector = (struct address_vector *)fid;
    struct domain *domain = vector->domain;
    domain_enter(domain);
    REQUIRE(vector->endpoints == 0, "fi_close: an address vector still has an open endpoint");
    int status = fi_close(&vector->real->fid);
    domain->children--;
    free(vector);
    return domain_leave(domain, status);
}

static struct fi_ops fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_vector,
    .bind = UNSUPPORTED,
    .control = UNSUPPORTED,
    .ops_open = UNSUPPORTED,
};

static struct fi_ops_av calls = {
    .size = sizeof(struct fi_ops_av),
    .insert = insert,
    .insertsvc = UNSUPPORTED,
    .insertsym = UNSUPPORTED,
    .remove = UNSUPPORTED,
    .lookup = UNSUPPORTED,
    .straddr = UNSUPPORTED,
};

int address_vector_open(struct fid_domain *handle, struct fi_av_attr *attr, struct fid_av **out,
                        void *context)
{
    struct domain *domain = (struct domain *)handle;
    domain_enter(domain);
    struct fi_av_attr real_attr = {.type = FI_AV_TABLE, .count = attr->count};
    struct fid_av *real;
    int status = fi_av_open(domain->real, &real_attr, &real, NULL);
    if (status < 0)
        return domain_leave(domain, status);
    if (attr->type == FI_AV_UNSPEC)
        attr->type = FI_AV_MAP;
    struct address_vector *vector = allocate(sizeof *vector);
    *vector = (struct address_vector){
        .handle = {{FI_CLASS_AV, context, &fid_calls}, &calls},
        .real = real,
        .domain = domain,
        .first = attr->type == FI_AV_MAP ? FIRST_IN_MAP : 0,
    };
    domain->children++;
    *out = &vector->handle;
    return domain_leave(domain, 0);
}
