/* endpoint: opens, binds, names and closes endpoints. */

#include <netinet/in.h>
#include <stdlib.h>

#include "tests/fabric/strict/operation.h"

static int bind_addresses(struct endpoint *endpoint, struct address_vector *vector)
{
    REQUIRE(vector->domain == endpoint->domain && !endpoint->addresses,
            "fi_ep_bind: an endpoint takes one address vector of its domain");
    endpoint->addresses = vector;
    vector->endpoints++;
    return fi_ep_bind(endpoint->real, &vector->real->fid, 0);
}

static int bind_queue(struct endpoint *endpoint, struct completion_queue *queue, uint64_t flags)
{
    REQUIRE(queue->domain == endpoint->domain, "fi_ep_bind: the queue is of another domain");
    REQUIRE(!endpoint->queue && !queue->endpoint && flags == (FI_TRANSMIT | FI_RECV),
            "fi_ep_bind: only an endpoint's own queue, for FI_TRANSMIT | FI_RECV, is supported");
    endpoint->queue = queue;
    queue->endpoint = endpoint;
    return fi_ep_bind(endpoint->real, &queue->real->fid, flags);
}

static int bind_endpoint(struct fid *fid, struct fid *target, uint64_t flags)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    domain_enter(endpoint->domain);
    int status;
    if (target->fclass == FI_CLASS_AV)
        status = bind_addresses(endpoint, (struct address_vector *)target);
    else if (target->fclass == FI_CLASS_CQ)
        status = bind_queue(endpoint, (struct completion_queue *)target, flags);
    else
        report_unsupported();
    return domain_leave(endpoint->domain, status);
}

static int control(struct fid *fid, int command, void *argument)
{
    (void)argument;
    struct endpoint *endpoint = (struct endpoint *)fid;
    domain_enter(endpoint->domain);
    if (command != FI_ENABLE)
        report_unsupported();
    REQUIRE(endpoint->addresses && endpoint->queue,
            "fi_enable: the endpoint needs an address vector and a completion queue");
    int status = fi_enable(endpoint->real);
    endpoint->enabled = status == 0;
    return domain_leave(endpoint->domain, status);
}

/* A name is the real one, padded to the hardware's size. */
static int get_name(struct fid *fid, void *name, size_t *size)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    domain_enter(endpoint->domain);
    REQUIRE(endpoint->enabled, "fi_getname: the endpoint is not enabled");
    size_t room = *size;
    *size = endpoint->domain->provider->address_size;
    if (room < *size)
        return domain_leave(endpoint->domain, -FI_ETOOSMALL);
    memset(name, 0, *size);
    size_t real_size = sizeof(struct sockaddr_in);
    return domain_leave(endpoint->domain, fi_getname(&endpoint->real->fid, name, &real_size));
}

/* Only a receive can be cancelled. */
static ssize_t cancel(struct fid *fid, void *context)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    domain_enter(endpoint->domain);
    LIST_EACH (operation, &endpoint->posted, struct operation, link) {
        if (operation->request.kind == FI_RECV && operation->request.context == context)
            return domain_leave(endpoint->domain, fi_cancel(&endpoint->real->fid, operation));
    }
    return domain_leave(endpoint->domain, -FI_ENOENT);
}

static int close_endpoint(struct fid *fid)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    struct domain *domain = endpoint->domain;
    domain_enter(domain);
    REQUIRE(endpoint->regions == 0,
            "fi_close: FI_MR_ENDPOINT: a region is still bound to the endpoint");
    int status = fi_close(&endpoint->real->fid);
    operation_drop_all(endpoint);
    if (endpoint->addresses)
        endpoint->addresses->endpoints--;
    if (endpoint->queue)
        endpoint->queue->endpoint = NULL;
    domain->children--;
    report_count(COUNT_ENDPOINTS_OPEN, -1);
    free(endpoint);
    return domain_leave(domain, status);
}

static struct fi_ops fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_endpoint,
    .bind = bind_endpoint,
    .control = control,
    .ops_open = UNSUPPORTED,
};

/* The only options that are known are efa's two on whether it imitates reads and writes. */
static int get_option(struct fid *fid, int level, int name, void *value, size_t *size)
{
    const struct endpoint *endpoint = (struct endpoint *)fid;
    int number = name + (0xefa << 16);
    if (strcmp(endpoint->domain->provider->name, "efa") != 0 || level != FI_OPT_ENDPOINT ||
        number < 1 || number > 2)
        return -FI_ENOPROTOOPT;
    REQUIRE(*size >= sizeof(bool), "fi_getopt: the value is a bool");
    *(bool *)value = false;
    return 0;
}

static struct fi_ops_ep calls = {
    .size = sizeof(struct fi_ops_ep),
    .cancel = cancel,
    .getopt = get_option,
    .setopt = UNSUPPORTED,
};

static struct fi_ops_cm name_calls = {
    .size = sizeof(struct fi_ops_cm),
    .setname = UNSUPPORTED,
    .getname = get_name,
};

int endpoint_open(struct fid_domain *handle, struct fi_info *info, struct fid_ep **out,
                  void *context)
{
    struct domain *domain = (struct domain *)handle;
    domain_enter(domain);
    struct fid_ep *real;
    int status = fi_endpoint(domain->real, domain->fabric->real_info, &real, NULL);
    if (status < 0)
        return domain_leave(domain, status);
    struct endpoint *endpoint = allocate(sizeof *endpoint);
    *endpoint = (struct endpoint){
        .handle = {.fid = {FI_CLASS_EP, context, &fid_calls},
                   .ops = &calls,
                   .cm = &name_calls,
                   .msg = &message_calls,
                   .rma = &rma_calls},
        .real = real,
        .domain = domain,
        .tx = *info->tx_attr,
        .max_msg_size = info->ep_attr->max_msg_size,
    };
    domain->children++;
    report_count(COUNT_ENDPOINTS_OPENED, 1);
    report_count(COUNT_ENDPOINTS_OPEN, 1);
    *out = &endpoint->handle;
    return domain_leave(domain, 0);
}
