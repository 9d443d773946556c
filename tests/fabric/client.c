/* client: uses the strict layer rightly, or makes the mistake that its argument names. */

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MESSAGES = 200,
    SIZE = 1 << 20
};

#define ALL_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define CHECK(call) check(call, #call)
#define EXPECT(condition) check((condition) ? 0 : -FI_EOTHER, #condition)
#define RETRY(call) while (must_retry(call, #call))

struct side {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    struct fid_mr *mr;
    void *desc;
    fi_addr_t peer;
    int wait_fd;
    int completions;
    int cancellations;
    struct fi_context2 contexts[MESSAGES];
    int data[SIZE / sizeof(int)];
};

static struct side near, far;
static void *library;
static struct fi_info *info;
static const char *mistake = "";

#define LIBRARY(name, version) ((__typeof__(name) *)dlvsym(library, #name, "FABRIC_" version))

static bool makes(const char *name)
{
    return strcmp(mistake, name) == 0;
}

static void check(ssize_t status, const char *call)
{
    if (status >= 0)
        return;
    fprintf(stderr, "%s: %s\n", call, LIBRARY(fi_strerror, "1.0")((int)-status));
    _exit(1);
}

static void read_queue(struct side *side)
{
    struct fi_cq_msg_entry entries[8];
    ssize_t count = fi_cq_read(side->cq, entries, count_of(entries));
    if (count == -FI_EAVAIL) {
        struct fi_cq_err_entry error = {0};
        CHECK(fi_cq_readerr(side->cq, &error, 0));
        bool cancelled = error.err == FI_ECANCELED && (error.flags & FI_RECV);
        check(cancelled ? 0 : -error.err, "a completion");
        side->cancellations++;
    } else if (count != -FI_EAGAIN) {
        CHECK(count);
        side->completions += (int)count;
    }
}

static bool must_retry(ssize_t status, const char *call)
{
    if (status != -FI_EAGAIN) {
        check(status, call);
        return false;
    }
    read_queue(&near);
    read_queue(&far);
    return true;
}

static bool may_sleep(struct side *side)
{
    struct fid *queue = &side->cq->fid;
    return side->wait_fd >= 0 && fi_trywait(side->fabric, &queue, 1) == 0;
}

static void wait_for(int near_count, int far_count)
{
    while (near.completions < near_count || far.completions < far_count) {
        struct pollfd fds[] = {{near.wait_fd, POLLIN, 0}, {far.wait_fd, POLLIN, 0}};
        if (may_sleep(&near) && may_sleep(&far))
            poll(fds, 2, -1);
        read_queue(&near);
        read_queue(&far);
    }
    near.completions -= near_count;
    far.completions -= far_count;
}

static void find_provider(void)
{
    struct fi_info *hints = LIBRARY(fi_dupinfo, "1.3")(NULL);
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = makes("no_mode") ? 0 : FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    int getinfo = LIBRARY(fi_getinfo, "1.3")(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info);
    CHECK(getinfo);
    LIBRARY(fi_freeinfo, "1.3")(hints);
    for (const struct fi_info *each = info; each; each = each->next)
        printf("%s %s on bus %x\n", each->fabric_attr->prov_name, each->domain_attr->name,
               each->nic ? each->nic->bus_attr->attr.pci.bus_id : 0);
}

static void open_side(struct side *side)
{
    CHECK(LIBRARY(fi_fabric, "1.1")(info->fabric_attr, &side->fabric, NULL));
    CHECK(fi_domain(side->fabric, info, &side->domain, NULL));
    CHECK(fi_av_open(side->domain, &(struct fi_av_attr){.type = FI_AV_MAP}, &side->av, NULL));
    struct fi_cq_attr attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    side->wait_fd = -1;
    if (fi_cq_open(side->domain, &attr, &side->cq, NULL) == 0) {
        CHECK(fi_control(&side->cq->fid, FI_GETWAIT, &side->wait_fd));
    } else {
        attr.wait_obj = FI_WAIT_NONE;
        CHECK(fi_cq_open(side->domain, &attr, &side->cq, NULL));
    }
    CHECK(fi_endpoint(side->domain, info, &side->ep, NULL));
    CHECK(fi_ep_bind(side->ep, &side->av->fid, 0));
    CHECK(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(side->ep));
    uint64_t access = makes("no_access") ? FI_RECV : ALL_ACCESS;
    CHECK(fi_mr_reg(side->domain, side->data, SIZE, access, 0, 1, 0, &side->mr, NULL));
    if ((info->domain_attr->mr_mode & FI_MR_ENDPOINT) && !makes("unbound_region")) {
        EXPECT(fi_mr_key(side->mr) == FI_KEY_NOTAVAIL);
        CHECK(fi_mr_bind(side->mr, &side->ep->fid, 0));
        CHECK(fi_mr_enable(side->mr));
    }
    side->desc = fi_mr_desc(side->mr);
}

static void introduce(struct side *side, struct side *other)
{
    char name[FI_NAME_MAX];
    size_t size = sizeof name;
    CHECK(fi_getname(&other->ep->fid, name, &size));
    EXPECT(fi_av_insert(side->av, name, 1, &side->peer, 0, NULL) == 1);
}

static void close_side(struct side *side)
{
    struct fid *fids[] = {&side->mr->fid, &side->ep->fid,     &side->cq->fid,
                          &side->av->fid, &side->domain->fid, &side->fabric->fid};
    for (size_t i = 0; i < count_of(fids); i++)
        CHECK(fi_close(fids[i]));
}

static void send_messages(void)
{
    for (int i = 0; i < MESSAGES; i++)
        RETRY(fi_recv(far.ep, &far.data[i], sizeof i, far.desc, FI_ADDR_UNSPEC, &far.contexts[i]));
    for (int i = 0; i < MESSAGES; i++) {
        near.data[i] = i;
        if (i % 2)
            RETRY(fi_inject(near.ep, &i, sizeof i, near.peer));
        else
            RETRY(
                fi_send(near.ep, &near.data[i], sizeof i, near.desc, near.peer, &near.contexts[i]));
    }
    wait_for(MESSAGES / 2, MESSAGES);
    bool in_order = memcmp(near.data, far.data, MESSAGES * sizeof(int)) == 0;
    EXPECT(in_order == !!(info->tx_attr->msg_order & FI_ORDER_SAS));
}

static void write_and_read(void)
{
    bool by_address = info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    struct fi_rma_iov remote = {
        .addr = by_address != makes("wrong_addressing") ? (uintptr_t)far.data : 0,
        .len = SIZE,
        .key = makes("own_key") ? 1 : fi_mr_key(far.mr),
    };
    if (makes("read_past_region")) {
        RETRY(fi_read(near.ep, near.data, SIZE, near.desc, near.peer, remote.addr + 1, remote.key,
                      near.contexts));
        wait_for(1, 0);
    }
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){near.data, SIZE},
        .desc = &near.desc,
        .iov_count = 1,
        .addr = near.peer,
        .rma_iov = &remote,
        .rma_iov_count = 1,
        .context = near.contexts,
    };
    memset(near.data, 7, SIZE);
    RETRY(fi_writemsg(near.ep, &message, FI_DELIVERY_COMPLETE));
    wait_for(1, 0);
    EXPECT(memcmp(near.data, far.data, SIZE) == 0);
    memset(far.data, 9, SIZE);
    RETRY(fi_read(near.ep, near.data, SIZE, near.desc, near.peer, remote.addr, remote.key,
                  near.contexts));
    wait_for(1, 0);
    EXPECT(memcmp(near.data, far.data, SIZE) == 0);
}

static void cancel_receive(void)
{
    RETRY(fi_recv(far.ep, far.data, SIZE, far.desc, FI_ADDR_UNSPEC, far.contexts));
    CHECK(fi_cancel(&far.ep->fid, far.contexts));
    while (far.cancellations == 0)
        read_queue(&far);
}

static void *read_forever(void *side)
{
    for (;;)
        read_queue(side);
    return NULL;
}

static void misuse_domain(void)
{
    struct fid_mr *mr;
    if (makes("duplicate_key"))
        fi_mr_reg(near.domain, near.data, SIZE, ALL_ACCESS, 0, 1, 0, &mr, NULL);
    if (makes("unmapped_memory")) {
        void *memory = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        munmap(memory, SIZE);
        fi_mr_reg(near.domain, memory, SIZE, FI_SEND, 0, 2, 0, &mr, NULL);
    }
    if (makes("two_threads")) {
        pthread_t thread;
        pthread_create(&thread, NULL, read_forever, &near);
        read_forever(&near);
    }
}

static void send_one(void)
{
    if (makes("long_inject"))
        RETRY(fi_inject(near.ep, near.data, info->tx_attr->inject_size + 1, near.peer));
    void *buffer = makes("outside_region") ? far.data : near.data;
    void *desc = makes("no_desc") ? NULL : near.desc;
    void *context = makes("no_context") ? NULL : near.contexts;
    RETRY(fi_recv(far.ep, far.data, SIZE, far.desc, FI_ADDR_UNSPEC, far.contexts));
    RETRY(fi_send(near.ep, buffer, SIZE, desc, near.peer, context));
    EXPECT(!may_sleep(&near));
    if (makes("reused_context"))
        RETRY(fi_send(near.ep, buffer, SIZE, desc, near.peer, context));
    if (makes("changed_context"))
        near.contexts[0].internal[7] = NULL;
    if (makes("changed_buffer"))
        near.data[0]++;
    if (makes("closed_region"))
        fi_close(&near.mr->fid);
    wait_for(1, 1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        mistake = argv[1];
    library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    find_provider();
    open_side(&near);
    open_side(&far);
    introduce(&near, &far);
    introduce(&far, &near);
    misuse_domain();
    send_one();
    send_messages();
    write_and_read();
    cancel_receive();
    close_side(&near);
    close_side(&far);
    LIBRARY(fi_freeinfo, "1.3")(info);
    return 0;
}
