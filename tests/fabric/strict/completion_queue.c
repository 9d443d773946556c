/* completion_queue: makes progress when it is read, and reports completions out of order. */

#include <stdio.h>
#include <stdlib.h>

#include "tests/fabric/strict/operation.h"

enum {
    BATCH = 64
};

static void note_success(struct endpoint *endpoint, const struct fi_cq_msg_entry *entry)
{
    struct operation *operation = entry->op_context;
    if (operation->request.silent) {
        operation_finish(operation, &endpoint->posted);
        return;
    }
    /* Only a receive has a length. */
    if (operation->request.kind == FI_RECV)
        operation->result.len = entry->len;
    list_remove(&endpoint->posted, &operation->link);
    if (domain_one_in(endpoint->domain, 2))
        list_prepend(&endpoint->completed, &operation->link);
    else
        list_append(&endpoint->completed, &operation->link);
}

static void note_failure(struct endpoint *endpoint)
{
    /* The entry has grown since 1.17. */
    struct fi_cq_err_entry entries[2] = {0};
    if (fi_cq_readerr(endpoint->queue->real, entries, 0) != 1 || !entries->op_context)
        return;
    struct operation *operation = entries->op_context;
    operation->result.len = entries->len;
    operation->result.olen = entries->olen;
    operation->result.err = entries->err;
    operation->result.prov_errno = entries->err;
    list_remove(&endpoint->posted, &operation->link);
    list_append(&endpoint->failed, &operation->link);
}

static void make_progress(struct endpoint *endpoint)
{
    endpoint->refused = false;
    operation_post_held(endpoint);
    struct fi_cq_msg_entry entries[BATCH];
    ssize_t count = fi_cq_read(endpoint->queue->real, entries, BATCH);
    if (count == -FI_EAVAIL)
        note_failure(endpoint);
    for (ssize_t i = 0; i < count; i++)
        note_success(endpoint, &entries[i]);
}

static ssize_t take_completions(struct endpoint *endpoint, struct fi_cq_msg_entry *entries,
                                size_t room)
{
    if (endpoint->failed.first)
        return -FI_EAVAIL;
    size_t count = 0;
    LIST_EACH (operation, &endpoint->completed, struct operation, link) {
        /* What stays behind can be passed by later completions. */
        if (count == room || domain_one_in(endpoint->domain, 8))
            break;
        const struct fi_cq_err_entry *result = &operation->result;
        entries[count++] = (struct fi_cq_msg_entry){result->op_context, result->flags, result->len};
        operation_finish(operation, &endpoint->completed);
    }
    return count > 0 ? (ssize_t)count : -FI_EAGAIN;
}

static ssize_t read_queue(struct fid_cq *handle, void *entries, size_t room)
{
    struct completion_queue *queue = (struct completion_queue *)handle;
    domain_enter(queue->domain);
    if (!queue->endpoint)
        return domain_leave(queue->domain, -FI_EAGAIN);
    make_progress(queue->endpoint);
    return domain_leave(queue->domain, take_completions(queue->endpoint, entries, room));
}

static ssize_t read_error(struct fid_cq *handle, struct fi_cq_err_entry *entry, uint64_t flags)
{
    (void)flags;
    struct completion_queue *queue = (struct completion_queue *)handle;
    domain_enter(queue->domain);
    if (!queue->endpoint || !queue->endpoint->failed.first)
        return domain_leave(queue->domain, -FI_EAGAIN);
    struct list *failed = &queue->endpoint->failed;
    struct operation *operation = CONTAINER_OF(failed->first, struct operation, link);
    *entry = operation->result;
    operation_finish(operation, failed);
    return domain_leave(queue->domain, 1);
}

static const char *describe_error(struct fid_cq *handle, int error, const void *data, char *text,
                                  size_t size)
{
    (void)handle;
    (void)data;
    if (text)
        snprintf(text, size, "%s", fi_strerror(error));
    return fi_strerror(error);
}

static bool needs_reading(const struct endpoint *endpoint)
{
    return endpoint->refused || endpoint->held.first || endpoint->completed.first ||
           endpoint->failed.first;
}

int completion_queue_trywait(struct fid_fabric *handle, struct fid **fids, int count)
{
    struct fabric *fabric = (struct fabric *)handle;
    int status = 0;
    for (int i = 0; i < count && status == 0; i++) {
        struct completion_queue *queue = (struct completion_queue *)fids[i];
        REQUIRE(fids[i]->fclass == FI_CLASS_CQ && queue->has_wait_fd &&
                    queue->domain->fabric == fabric,
                "fi_trywait: it takes queues of its fabric that have FI_WAIT_FD");
        domain_enter(queue->domain);
        struct fid *real = &queue->real->fid;
        if (queue->endpoint && needs_reading(queue->endpoint))
            status = -FI_EAGAIN;
        else
            status = fi_trywait(fabric->real, &real, 1);
        domain_leave(queue->domain, status);
    }
    return status;
}

static int control(struct fid *fid, int command, void *argument)
{
    struct completion_queue *queue = (struct completion_queue *)fid;
    domain_enter(queue->domain);
    if (command != FI_GETWAIT)
        report_unsupported();
    if (!queue->has_wait_fd)
        return domain_leave(queue->domain, -FI_ENODATA);
    return domain_leave(queue->domain, fi_control(&queue->real->fid, command, argument));
}

static int close_queue(struct fid *fid)
{
    struct completion_queue *queue = (struct completion_queue *)fid;
    struct domain *domain = queue->domain;
    domain_enter(domain);
    REQUIRE(!queue->endpoint, "fi_close: a completion queue still has an open endpoint");
    int status = fi_close(&queue->real->fid);
    domain->children--;
    free(queue);
    return domain_leave(domain, status);
}

static struct fi_ops fid_calls = {
    .size = sizeof(struct fi_ops),
    .close = close_queue,
    .bind = UNSUPPORTED,
    .control = control,
    .ops_open = UNSUPPORTED,
};

static struct fi_ops_cq calls = {
    .size = sizeof(struct fi_ops_cq),
    .read = read_queue,
    .readfrom = UNSUPPORTED,
    .readerr = read_error,
    .sread = UNSUPPORTED,
    .sreadfrom = UNSUPPORTED,
    .signal = UNSUPPORTED,
    .strerror = describe_error,
};

int completion_queue_open(struct fid_domain *handle, struct fi_cq_attr *attr, struct fid_cq **out,
                          void *context)
{
    struct domain *domain = (struct domain *)handle;
    domain_enter(domain);
    REQUIRE(attr->format == FI_CQ_FORMAT_MSG, "fi_cq_open: only FI_CQ_FORMAT_MSG is supported");
    /* The descriptor of net, in 1.17, is always readable. */
    bool has_wait_fd = attr->wait_obj == FI_WAIT_FD && domain->provider->has_wait_fd &&
                       strcmp(domain->fabric->real_info->fabric_attr->prov_name, "net") != 0;
    if (!has_wait_fd && attr->wait_obj != FI_WAIT_NONE)
        return domain_leave(domain, -FI_ENOSYS);
    struct fi_cq_attr real_attr = {
        .size = TRANSMITS_MAX + RECEIVES_MAX,
        .format = attr->format,
        .wait_obj = attr->wait_obj,
    };
    struct fid_cq *real;
    int status = fi_cq_open(domain->real, &real_attr, &real, NULL);
    if (status < 0)
        return domain_leave(domain, status);
    struct completion_queue *queue = allocate(sizeof *queue);
    *queue = (struct completion_queue){
        .handle = {{FI_CLASS_CQ, context, &fid_calls}, &calls},
        .real = real,
        .domain = domain,
        .has_wait_fd = has_wait_fd,
    };
    domain->children++;
    *out = &queue->handle;
    return domain_leave(domain, 0);
}
