#include "tests/unit/fake_pmi_host.h"

#include "base/text.h"

static const struct pmi_identity client = {.job = "J", .rank = 1, .size = 4, .appnum = 2};

/* Notes CALL, and returns where the request is to be written down. */
static struct buffer *begin(void *arg, uint32_t call)
{
    struct fake_pmi_host *host = arg;
    host->last_call = call;
    return &host->asked;
}

static void on_send(void *arg, struct bytes bytes)
{
    struct fake_pmi_host *host = arg;
    buffer_append(&host->sent, bytes);
}

static int on_identify(void *arg UNUSED, uint32_t rank, struct pmi_identity *identity,
                       struct error *err)
{
    if (rank != client.rank)
        return error_set(err, "rank %u is not here", rank);
    *identity = client;
    return 0;
}

static void on_put(void *arg, const char *key, const char *value)
{
    struct fake_pmi_host *host = arg;
    kvs_put(host->kvs, key, value);
}

static const char *on_get(void *arg, const char *job, const char *key)
{
    struct fake_pmi_host *host = arg;
    return text_equal(job, client.job) ? kvs_get(host->kvs, key) : NULL;
}

static int on_barrier(void *arg, uint32_t call, const struct pmi_group *group,
                      struct error *err UNUSED)
{
    static const char *const kinds[] = {
        [PMI_GROUP_JOB] = "job", [PMI_GROUP_NODE] = "node", [PMI_GROUP_LIST] = "ranks"};
    struct buffer *asked = begin(arg, call);
    buffer_printf(asked, "barrier %s", kinds[group->kind]);
    for (size_t i = 0; i < group->count; i++)
        buffer_printf(asked, " %u", group->ranks[i]);
    buffer_printf(asked, ":%s\n", group->tag);
    return 0;
}

static void on_node_put(void *arg, const char *key, const char *value)
{
    struct fake_pmi_host *host = arg;
    buffer_printf(&host->asked, "node put %s %s\n", key, value);
}

static void on_node_get(void *arg, uint32_t call, const char *key, bool wait)
{
    buffer_printf(begin(arg, call), "node %s %s\n", wait ? "await" : "get", key);
}

static void on_publish(void *arg, uint32_t call, const char *service, const char *port)
{
    buffer_printf(begin(arg, call), "publish %s at %s\n", service, port);
}

static void on_lookup(void *arg, uint32_t call, const char *service)
{
    buffer_printf(begin(arg, call), "lookup %s\n", service);
}

static void on_unpublish(void *arg, uint32_t call, const char *service)
{
    buffer_printf(begin(arg, call), "unpublish %s\n", service);
}

static void append_list(struct buffer *out, const char *before, const struct strings *list,
                        const char *after)
{
    buffer_append(out, bytes_of(before));
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(out, "%s%s", i ? "|" : "", list->items[i]);
    buffer_append(out, bytes_of(after));
}

/* "SIZE*argv|...{key|value...} " for each app, and then "{key|value...}" of the preput. */
static void build_spec_spawn(struct buffer *out, const struct pmi_spawn *spawn)
{
    for (size_t i = 0; i < spawn->app_count; i++) {
        buffer_printf(out, "%u", spawn->apps[i].size);
        append_list(out, "*", &spawn->apps[i].argv, "");
        append_list(out, "{", &spawn->apps[i].info, "} ");
    }
    append_list(out, "{", &spawn->preput, "}");
}

static void on_spawn(void *arg, uint32_t call, const struct pmi_spawn *spawn)
{
    struct buffer *asked = begin(arg, call);
    build_spec_spawn(asked, spawn);
    buffer_append_char(asked, '\n');
}

static void on_abort(void *arg, int code, const char *message)
{
    struct fake_pmi_host *host = arg;
    buffer_printf(&host->asked, "abort %d '%s'\n", code, message);
}

static const struct pmi_host callbacks = {
    .send = on_send,
    .identify = on_identify,
    .put = on_put,
    .get = on_get,
    .barrier = on_barrier,
    .node_put = on_node_put,
    .node_get = on_node_get,
    .publish = on_publish,
    .lookup = on_lookup,
    .unpublish = on_unpublish,
    .spawn = on_spawn,
    .abort = on_abort,
};

void fake_pmi_host_open(struct fake_pmi_host *host, bool identified)
{
    *host = (struct fake_pmi_host){.kvs = kvs_create()};
    host->session = pmi_session_create(identified ? &client : NULL, &callbacks, host);
}

void fake_pmi_host_close(struct fake_pmi_host *host)
{
    pmi_session_destroy(host->session);
    kvs_destroy(host->kvs);
    buffer_free(&host->input);
    buffer_free(&host->sent);
    buffer_free(&host->asked);
}

bool fake_pmi_host_feed(struct fake_pmi_host *host, struct bytes bytes)
{
    buffer_append(&host->input, bytes);
    for (;;) {
        size_t used;
        enum decode result =
            pmi_session_serve(host->session, buffer_bytes(&host->input), &used, &host->err);
        if (result != DECODE_OK)
            return result == DECODE_NEED_MORE;
        buffer_drop_front(&host->input, used);
    }
}
