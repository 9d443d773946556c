/* transfers: turns each call that moves data into a request. */

#include "tests/fabric/strict/operation.h"

static ssize_t start_one(struct fid_ep *handle, struct request *request, const void *buffer,
                         size_t length, void *desc)
{
    struct endpoint *endpoint = (struct endpoint *)handle;
    if (request->kind & (FI_SEND | FI_WRITE))
        request->flags |= endpoint->tx.op_flags;
    request->count = 1;
    request->buffers[0] = (struct iovec){(void *)buffer, length};
    request->descs[0] = desc;
    return operation_start(endpoint, request);
}

static ssize_t start_vector(struct fid_ep *handle, struct request *request,
                            const struct iovec *buffers, void **descs, size_t count)
{
    struct endpoint *endpoint = (struct endpoint *)handle;
    REQUIRE(count <= endpoint->domain->provider->iov_limit,
            "%s: %zu buffers are more than iov_limit", request->call, count);
    request->count = count;
    for (size_t i = 0; i < count; i++) {
        request->buffers[i] = buffers[i];
        request->descs[i] = descs ? descs[i] : NULL;
    }
    return operation_start(endpoint, request);
}

/* Without FI_DIRECTED_RECV the source is ignored. */
static ssize_t receive(struct fid_ep *handle, void *buffer, size_t length, void *desc,
                       fi_addr_t source, void *context)
{
    (void)source;
    struct request request = {"fi_recv", FI_RECV, .peer = FI_ADDR_UNSPEC, .context = context};
    return start_one(handle, &request, buffer, length, desc);
}

static ssize_t send_buffer(struct fid_ep *handle, const void *buffer, size_t length, void *desc,
                           fi_addr_t peer, void *context)
{
    struct request request = {"fi_send", FI_SEND, .peer = peer, .context = context};
    return start_one(handle, &request, buffer, length, desc);
}

static ssize_t send_message(struct fid_ep *handle, const struct fi_msg *message, uint64_t flags)
{
    struct request request = {"fi_sendmsg", FI_SEND, flags, .peer = message->addr,
                              .context = message->context};
    return start_vector(handle, &request, message->msg_iov, message->desc, message->iov_count);
}

static ssize_t inject(struct fid_ep *handle, const void *buffer, size_t length, fi_addr_t peer)
{
    struct request request = {"fi_inject", FI_SEND, FI_INJECT, .silent = true, .peer = peer};
    return start_one(handle, &request, buffer, length, NULL);
}

struct fi_ops_msg message_calls = {
    .size = sizeof(struct fi_ops_msg),
    .recv = receive,
    .recvv = UNSUPPORTED,
    .recvmsg = UNSUPPORTED,
    .send = send_buffer,
    .sendv = UNSUPPORTED,
    .sendmsg = send_message,
    .inject = inject,
    .senddata = UNSUPPORTED,
    .injectdata = UNSUPPORTED,
};

static ssize_t read_buffer(struct fid_ep *handle, void *buffer, size_t length, void *desc,
                           fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    struct request request = {"fi_read", FI_READ, .peer = peer, .remote = {address, length, key},
                              .context = context};
    return start_one(handle, &request, buffer, length, desc);
}

static ssize_t write_buffer(struct fid_ep *handle, const void *buffer, size_t length, void *desc,
                            fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    struct request request = {"fi_write", FI_WRITE, .peer = peer, .remote = {address, length, key},
                              .context = context};
    return start_one(handle, &request, buffer, length, desc);
}

static ssize_t start_rma(struct fid_ep *handle, const char *call, uint64_t kind,
                         const struct fi_msg_rma *message, uint64_t flags)
{
    REQUIRE(message->rma_iov_count == 1, "%s: rma_iov_limit is 1", call);
    struct request request = {call,
                              kind,
                              flags,
                              .peer = message->addr,
                              .remote = *message->rma_iov,
                              .context = message->context};
    return start_vector(handle, &request, message->msg_iov, message->desc, message->iov_count);
}

static ssize_t read_message(struct fid_ep *handle, const struct fi_msg_rma *message, uint64_t flags)
{
    REQUIRE(!(flags & FI_INJECT), "fi_readmsg: FI_INJECT is only for data that leaves");
    return start_rma(handle, "fi_readmsg", FI_READ, message, flags);
}

static ssize_t write_message(struct fid_ep *handle, const struct fi_msg_rma *message,
                             uint64_t flags)
{
    return start_rma(handle, "fi_writemsg", FI_WRITE, message, flags);
}

struct fi_ops_rma rma_calls = {
    .size = sizeof(struct fi_ops_rma),
    .read = read_buffer,
    .readv = UNSUPPORTED,
    .readmsg = read_message,
    .write = write_buffer,
    .writev = UNSUPPORTED,
    .writemsg = write_message,
    .inject = UNSUPPORTED,
    .writedata = UNSUPPORTED,
    .injectdata = UNSUPPORTED,
};
