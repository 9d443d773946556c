/* provider: what each kind of hardware offers and demands, as its manual and source say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct provider {
    const char *name;
    const char *prov_name;
    const char *domain_name;
    uint64_t mode;
    int mr_mode;
    int optional_mr_mode; /* demanded only of those whose hints offer it */
    uint64_t msg_order;
    size_t inject_size;
    size_t cq_data_size;
    size_t iov_limit;
    size_t max_msg_size;
    size_t address_size;
    bool has_wait_fd;
    const char *getinfo_variable; /* must be set before fi_getinfo */
    const char *domain_variable;  /* without it fi_domain fails */
};

/* The one that STRICT_FABRIC_PROVIDER names. */
const struct provider *provider_chosen(void);

/* Whether a list such as "tcp,verbs" or "^shm" lets it through. NULL does. */
bool provider_passes(const struct provider *provider, const char *filter);
