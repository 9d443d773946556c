/* operation: a send, receive, read or write, from its call until its completion is read. */
#pragma once

#include "tests/fabric/strict/objects.h"

enum {
    IOV_LIMIT_MAX = 4
};

/* What the program asked for. */
struct request {
    const char *call;
    uint64_t kind; /* FI_SEND, FI_RECV, FI_READ or FI_WRITE */
    uint64_t flags;
    bool silent; /* reports no completion unless it fails */
    size_t count;
    struct iovec buffers[IOV_LIMIT_MAX];
    void *descs[IOV_LIMIT_MAX];
    fi_addr_t peer;
    struct fi_rma_iov remote;
    void *context;
};

struct operation {
    struct list_link link;
    struct endpoint *endpoint;
    struct request request;
    struct region *regions[IOV_LIMIT_MAX];
    char *copy; /* of injected data */
    uint64_t checksum;
    struct fi_cq_err_entry result;
};

/* Checks a request, and accepts it or returns -FI_EAGAIN. */
ssize_t operation_start(struct endpoint *endpoint, const struct request *request);

/* Hands the operations that are held to the real provider. */
void operation_post_held(struct endpoint *endpoint);

/* Takes it from LIST, and returns its context and buffers to the program. */
void operation_finish(struct operation *operation, struct list *list);

/* Forgets all of an endpoint's operations, as closing it does. */
void operation_drop_all(struct endpoint *endpoint);
