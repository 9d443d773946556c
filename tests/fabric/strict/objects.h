/* objects: what lies behind the handles that a program gets. Each begins with its handle. */
#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <stdatomic.h>

#include "base/list.h"
#include "tests/fabric/strict/provider.h"
#include "tests/fabric/strict/report.h"

enum {
    TRANSMITS_MAX = 256,
    RECEIVES_MAX = 1024
};

struct fabric {
    struct fid_fabric handle;
    struct fid_fabric *real;
    struct fi_info *real_info;
    atomic_int domains;
};

struct domain {
    struct fid_domain handle;
    struct fid_domain *real;
    struct fabric *fabric;
    const struct provider *provider;
    int mr_mode;
    bool has_hmem;
    atomic_bool entered;
    int children;
    void *regions;  /* a tsearch tree of those that are open */
    void *contexts; /* a tsearch tree of those that belong to the provider */
    uint64_t random;
};

struct address_vector {
    struct fid_av handle;
    struct fid_av *real;
    struct domain *domain;
    fi_addr_t first; /* what the program calls the real address 0 */
    size_t count;
    int endpoints;
};

struct completion_queue {
    struct fid_cq handle;
    struct fid_cq *real;
    struct domain *domain;
    struct endpoint *endpoint;
    bool has_wait_fd;
};

struct endpoint {
    struct fid_ep handle;
    struct fid_ep *real;
    struct domain *domain;
    struct address_vector *addresses;
    struct completion_queue *queue;
    struct fi_tx_attr tx;
    size_t max_msg_size;
    bool enabled;
    bool refused; /* gave FI_EAGAIN since the queue was last read */
    int regions;
    size_t transmits;
    size_t receives;
    /* An operation is in one of these. */
    struct list held;
    struct list posted;
    struct list completed;
    struct list failed;
};

struct region {
    struct fid_mr handle;
    struct fid_mr *real; /* NULL until it is enabled */
    struct domain *domain;
    struct endpoint *endpoint;
    struct iovec memory;
    char *bytes; /* where the real provider finds that, which differs for device memory */
    uint64_t access;
    uint64_t key;
    int operations;
};

/* Every call on a domain or its children lies between these. Leaving returns STATUS. */
void domain_enter(struct domain *domain);
int domain_leave(struct domain *domain, ssize_t status);

/* True once in about N calls, in a sequence that STRICT_FABRIC_SEED decides. */
bool domain_one_in(struct domain *domain, unsigned n);

/* Orders a tsearch tree by address. */
int compare_pointers(const void *a, const void *b);

int address_vector_open(struct fid_domain *handle, struct fi_av_attr *attr, struct fid_av **out,
                        void *context);
fi_addr_t address_vector_resolve(const struct address_vector *vector, fi_addr_t address);

int completion_queue_open(struct fid_domain *handle, struct fi_cq_attr *attr, struct fid_cq **out,
                          void *context);
int completion_queue_trywait(struct fid_fabric *handle, struct fid **fids, int count);

int endpoint_open(struct fid_domain *handle, struct fi_info *info, struct fid_ep **out,
                  void *context);

extern struct fi_ops_msg message_calls;
extern struct fi_ops_rma rma_calls;
extern struct fi_ops_mr region_calls;

/* Checks that DESC allows ACCESS to MEMORY. NULL if there is none and none is needed. */
struct region *region_for_buffer(const struct endpoint *endpoint, void *desc, struct iovec memory,
                                 uint64_t access, const char *call);

/* Checks what the initiator can know of a remote address and key. */
void region_check_remote(const struct domain *domain, struct fi_rma_iov remote, const char *call);
