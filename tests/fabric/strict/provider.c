#include "tests/fabric/strict/provider.h"

#include <rdma/fabric.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tests/fabric/strict/report.h"

#define GIB ((size_t)1 << 30)
#define BASIC_MR_MODE (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static const struct provider providers[] = {
    {.name = "verbs",
     .prov_name = "verbs;ofi_rxm",
     .domain_name = "mlx5_0",
     .mr_mode = BASIC_MR_MODE,
     .optional_mr_mode = FI_MR_LOCAL,
     .msg_order = FI_ORDER_SAS,
     .inject_size = 16384,
     .cq_data_size = 4,
     .iov_limit = 4,
     .max_msg_size = GIB,
     .address_size = 16,
     .has_wait_fd = true},
    /* The fabric efa-direct, which demands more than the fabric efa. */
    {.name = "efa",
     .prov_name = "efa",
     .domain_name = "rdmap0s6-rdm",
     .mode = FI_CONTEXT2,
     .mr_mode = BASIC_MR_MODE | FI_MR_LOCAL,
     .inject_size = 4096,
     .cq_data_size = 4,
     .iov_limit = 1,
     .max_msg_size = GIB,
     .address_size = 32},
    {.name = "cxi",
     .prov_name = "cxi",
     .domain_name = "cxi0",
     .mr_mode = FI_MR_ENDPOINT,
     .optional_mr_mode = FI_MR_ALLOCATED | FI_MR_PROV_KEY,
     .msg_order = FI_ORDER_SAS,
     .inject_size = 192,
     .cq_data_size = 8,
     .iov_limit = 1,
     .max_msg_size = 4 * GIB - 1,
     .address_size = 16,
     .has_wait_fd = true,
     .domain_variable = "SLINGSHOT_VNIS"},
    {.name = "psm3",
     .prov_name = "psm3",
     .domain_name = "irdma0",
     .mode = FI_CONTEXT,
     .msg_order = FI_ORDER_SAS,
     .inject_size = 64,
     .iov_limit = 1,
     .max_msg_size = 4 * GIB - 1,
     .address_size = 32,
     .has_wait_fd = true,
     .getinfo_variable = "FI_PSM3_UUID"},
    {.name = "opx",
     .prov_name = "opx",
     .domain_name = "hfi1_0",
     .mode = FI_CONTEXT2 | FI_ASYNC_IOV,
     .inject_size = 16,
     .cq_data_size = 4,
     .iov_limit = 1,
     .max_msg_size = GIB,
     .address_size = 16,
     .getinfo_variable = "FI_OPX_UUID"},
};

const struct provider *provider_chosen(void)
{
    const char *name = getenv("STRICT_FABRIC_PROVIDER");
    for (size_t i = 0; name && i < count_of(providers); i++)
        if (strcmp(providers[i].name, name) == 0)
            return &providers[i];
    report_abort("STRICT_FABRIC_PROVIDER must be verbs, efa, cxi, psm3 or opx");
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

bool provider_passes(const struct provider *provider, const char *filter)
{
    if (!filter || !*filter)
        return true;
    bool excludes = *filter == '^';
    const char *item = filter + excludes;
    while (*item) {
        size_t length = strcspn(item, ",");
        if (is_word(item, length, provider->name) || is_word(item, length, provider->prov_name))
            return !excludes;
        item += length;
        item += strspn(item, ",");
    }
    return excludes;
}
