#include "tests/fabric/strict/operation.h"

#include <search.h>
#include <stdlib.h>

enum {
    HELD_PER_PEER_MAX = 16,
    CONTEXT_FILL = 0xa5,
    CHECKSUM_WHOLE_BYTES = 128
};

#define COMPLETION_LEVELS (FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)
#define SUPPORTED_FLAGS (COMPLETION_LEVELS | FI_COMPLETION | FI_INJECT | FI_MORE)

static size_t length_of(const struct request *request)
{
    size_t length = 0;
    for (size_t i = 0; i < request->count; i++)
        length += request->buffers[i].iov_len;
    return length;
}

/* Of the data that leaves. Later bytes are sampled, so that large transfers stay quick. */
static uint64_t checksum_of(const struct request *request)
{
    if (!(request->kind & (FI_SEND | FI_WRITE)))
        return 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < request->count; i++) {
        const unsigned char *bytes = request->buffers[i].iov_base;
        size_t length = request->buffers[i].iov_len;
        for (size_t at = 0; at < length; at += 1 + at / CHECKSUM_WHOLE_BYTES)
            sum = sum * 31 + bytes[at];
    }
    return sum;
}

/* How much of the context belongs to the provider. */
static size_t context_size(const struct operation *operation)
{
    uint64_t mode = operation->request.silent ? 0 : operation->endpoint->domain->provider->mode;
    if (mode & FI_CONTEXT2)
        return sizeof(struct fi_context2);
    return mode & FI_CONTEXT ? sizeof(struct fi_context) : 0;
}

static void take_context(const struct operation *operation)
{
    const struct request *request = &operation->request;
    void **contexts = &operation->endpoint->domain->contexts;
    if (context_size(operation) == 0)
        return;
    REQUIRE(request->context, "%s: FI_CONTEXT: the context is NULL", request->call);
    REQUIRE(!tfind(request->context, contexts, compare_pointers),
            "%s: FI_CONTEXT: the context belongs to another operation", request->call);
    tsearch(request->context, contexts, compare_pointers);
    memset(request->context, CONTEXT_FILL, context_size(operation));
}

static void copy_injected(struct operation *operation)
{
    struct request *request = &operation->request;
    operation->copy = allocate(length_of(request));
    char *end = operation->copy;
    for (size_t i = 0; i < request->count; i++) {
        struct iovec *buffer = &request->buffers[i];
        if (buffer->iov_len > 0)
            buffer->iov_base = memcpy(end, buffer->iov_base, buffer->iov_len);
        end += buffer->iov_len;
    }
}

static void take_regions(struct operation *operation)
{
    struct request *request = &operation->request;
    for (size_t i = 0; i < request->count; i++) {
        struct region *region = operation->regions[i] =
            region_for_buffer(operation->endpoint, request->descs[i], request->buffers[i],
                              request->kind, request->call);
        if (!region)
            continue;
        region->operations++;
        void **base = &request->buffers[i].iov_base;
        *base = region->bytes + ((uintptr_t)*base - (uintptr_t)region->memory.iov_base);
    }
}

static size_t *counter_of(struct endpoint *endpoint, const struct request *request)
{
    return request->kind == FI_RECV ? &endpoint->receives : &endpoint->transmits;
}

static struct operation *create(struct endpoint *endpoint, const struct request *request)
{
    struct operation *operation = allocate(sizeof *operation);
    operation->endpoint = endpoint;
    operation->request = *request;
    if (request->kind != FI_RECV)
        operation->request.peer = address_vector_resolve(endpoint->addresses, request->peer);
    if (request->flags & FI_INJECT)
        copy_injected(operation);
    else
        take_regions(operation);
    take_context(operation);
    operation->checksum = checksum_of(&operation->request);
    operation->result.op_context = request->context;
    operation->result.flags = request->kind;
    operation->result.flags |= request->kind & (FI_SEND | FI_RECV) ? FI_MSG : FI_RMA;
    ++*counter_of(endpoint, request);
    return operation;
}

static void destroy(struct operation *operation)
{
    struct endpoint *endpoint = operation->endpoint;
    for (size_t i = 0; i < operation->request.count; i++)
        if (operation->regions[i])
            operation->regions[i]->operations--;
    if (context_size(operation) > 0)
        tdelete(operation->request.context, &endpoint->domain->contexts, compare_pointers);
    --*counter_of(endpoint, &operation->request);
    free(operation->copy);
    free(operation);
}

void operation_finish(struct operation *operation, struct list *list)
{
    const struct request *request = &operation->request;
    const unsigned char *context = request->context;
    for (size_t i = 0; i < context_size(operation); i++)
        REQUIRE(context[i] == CONTEXT_FILL,
                "%s: FI_CONTEXT: the context changed before the completion", request->call);
    REQUIRE(checksum_of(request) == operation->checksum,
            "%s: the buffer changed before the completion", request->call);
    list_remove(list, &operation->link);
    destroy(operation);
}

void operation_drop_all(struct endpoint *endpoint)
{
    struct list *lists[] = {&endpoint->held, &endpoint->posted, &endpoint->completed,
                            &endpoint->failed};
    for (size_t i = 0; i < count_of(lists); i++) {
        LIST_EACH (operation, lists[i], struct operation, link) {
            if (lists[i] == &endpoint->held)
                report_count(COUNT_TRANSMITS_DROPPED, 1);
            destroy(operation);
        }
    }
}

static ssize_t post(struct operation *operation)
{
    const struct request *request = &operation->request;
    struct fid_ep *real = operation->endpoint->real;
    uint64_t flags = FI_COMPLETION | (request->flags & COMPLETION_LEVELS);
    void *descs[IOV_LIMIT_MAX] = {0};
    struct fi_msg message = {request->buffers, descs, request->count, request->peer, operation, 0};
    struct fi_msg_rma rma = {
        .msg_iov = request->buffers,
        .desc = descs,
        .iov_count = request->count,
        .addr = request->peer,
        .rma_iov = &request->remote,
        .rma_iov_count = 1,
        .context = operation,
    };
    switch (request->kind) {
    case FI_SEND:
        return fi_sendmsg(real, &message, flags);
    case FI_RECV:
        return fi_recvmsg(real, &message, FI_COMPLETION);
    case FI_READ:
        return fi_readmsg(real, &rma, FI_COMPLETION);
    default:
        return fi_writemsg(real, &rma, flags);
    }
}

static bool is_among(fi_addr_t peer, const fi_addr_t *peers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (peers[i] == peer)
            return true;
    return false;
}

void operation_post_held(struct endpoint *endpoint)
{
    /* What follows a refused operation waits too, to keep the order of sends. */
    fi_addr_t busy[TRANSMITS_MAX];
    size_t busy_count = 0;
    LIST_EACH (operation, &endpoint->held, struct operation, link) {
        if (is_among(operation->request.peer, busy, busy_count))
            continue;
        ssize_t status = post(operation);
        if (status == -FI_EAGAIN) {
            busy[busy_count++] = operation->request.peer;
            continue;
        }
        operation->result.err = (int)-status;
        list_remove(&endpoint->held, &operation->link);
        list_append(status < 0 ? &endpoint->failed : &endpoint->posted, &operation->link);
    }
}

static void hold(struct operation *operation)
{
    struct endpoint *endpoint = operation->endpoint;
    bool ordered = operation->request.kind == FI_SEND && (endpoint->tx.msg_order & FI_ORDER_SAS);
    if (!ordered && domain_one_in(endpoint->domain, 2))
        list_prepend(&endpoint->held, &operation->link);
    else
        list_append(&endpoint->held, &operation->link);
}

/* The smaller limit is for each peer, so that a dead one does not stop sends to the others. */
static bool is_full(const struct endpoint *endpoint, const struct request *request)
{
    if (request->kind == FI_RECV)
        return endpoint->receives >= RECEIVES_MAX;
    fi_addr_t peer = address_vector_resolve(endpoint->addresses, request->peer);
    int held = 0;
    LIST_EACH (operation, &endpoint->held, struct operation, link)
        held += operation->request.peer == peer;
    return held >= HELD_PER_PEER_MAX || endpoint->transmits >= TRANSMITS_MAX;
}

static void check(const struct endpoint *endpoint, const struct request *request)
{
    const char *call = request->call;
    size_t length = length_of(request);
    REQUIRE(endpoint->enabled, "%s: the endpoint is not enabled", call);
    REQUIRE(!(request->flags & ~SUPPORTED_FLAGS), "%s: these flags are not supported", call);
    if (request->flags & FI_INJECT)
        REQUIRE(length <= endpoint->tx.inject_size, "%s: %zu bytes are more than inject_size", call,
                length);
    if (request->kind != FI_RECV)
        REQUIRE(length <= endpoint->max_msg_size, "%s: %zu bytes are more than max_msg_size", call,
                length);
    if (request->kind & (FI_READ | FI_WRITE)) {
        REQUIRE(length == request->remote.len, "%s: the local and remote lengths differ", call);
        region_check_remote(endpoint->domain, request->remote, call);
    }
}

static void count_transmit(const struct request *request)
{
    enum counter calls = COUNT_WRITES;
    if (request->kind == FI_SEND)
        calls = request->flags & FI_INJECT ? COUNT_INJECTS : COUNT_SENDS;
    else if (request->kind == FI_READ)
        calls = COUNT_READS;
    report_count(calls, 1);
    report_count(calls + 1, (long)length_of(request));
}

static ssize_t accept_request(struct endpoint *endpoint, const struct request *request)
{
    if (is_full(endpoint, request) || (!endpoint->refused && domain_one_in(endpoint->domain, 16)))
        return -FI_EAGAIN;
    struct operation *operation = create(endpoint, request);
    if (request->kind != FI_RECV) {
        count_transmit(request);
        hold(operation);
        return 0;
    }
    ssize_t status = post(operation);
    if (status < 0)
        destroy(operation);
    else
        list_append(&endpoint->posted, &operation->link);
    return status;
}

ssize_t operation_start(struct endpoint *endpoint, const struct request *request)
{
    domain_enter(endpoint->domain);
    check(endpoint, request);
    ssize_t status = accept_request(endpoint, request);
    if (status == -FI_EAGAIN)
        endpoint->refused = true;
    return domain_leave(endpoint->domain, status);
}
