#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

pmix_proc_t host_name_of(struct proc proc)
{
    pmix_proc_t name = {.rank = proc.rank == RANK_ALL ? PMIX_RANK_WILDCARD : proc.rank};
    const struct job_spec *first = job_table_job(&host.node->job_table, 0);
    snprintf(name.nspace, sizeof name.nspace, "%s", job_namespace(first, proc.job).text);
    return name;
}

bool host_proc_of(const pmix_proc_t *name, struct proc *proc)
{
    const struct job_table *job_table = &host.node->job_table;
    bool is_all = name->rank == PMIX_RANK_WILDCARD;
    if (!job_of_namespace(job_table_job(job_table, 0), name->nspace, &proc->job))
        return false;
    proc->rank = is_all ? RANK_ALL : name->rank;
    return job_table_has(job_table, (struct proc){proc->job, is_all ? 0 : name->rank});
}

const pmix_value_t *host_find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal(info[i].key, key))
            return &info[i].value;
    }
    return NULL;
}

const char *host_find_text(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = host_find(info, count, key);
    return value && value->type == PMIX_STRING ? value->data.string : NULL;
}

long host_find_number(const pmix_info_t *info, size_t count, const char *key, long fallback)
{
    const pmix_value_t *value = host_find(info, count, key);
    switch (value ? value->type : PMIX_UNDEF) {
    case PMIX_INT:
        return value->data.integer;
    case PMIX_INT32:
        return value->data.int32;
    case PMIX_UINT:
        return value->data.uint;
    case PMIX_UINT32:
        return value->data.uint32;
    case PMIX_SIZE:
        return (long)value->data.size;
    case PMIX_PERSIST:
        return value->data.persist;
    default:
        return fallback;
    }
}

/* A flag that is given without a value is true. */
bool host_find_flag(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = host_find(info, count, key);
    return value && (value->type != PMIX_BOOL || value->data.flag);
}

void infos_add(struct infos *infos, const char *key, const void *value, pmix_data_type_t type)
{
    infos->items = memory_grow(infos->items, infos->count, sizeof *infos->items);
    pmix_info_t *info = &infos->items[infos->count++];
    memset(info, 0, sizeof *info);
    PMIx_Info_load(info, key, value, type);
}

void infos_add_u32(struct infos *infos, const char *key, uint32_t value)
{
    infos_add(infos, key, &value, PMIX_UINT32);
}

void infos_add_flag(struct infos *infos, const char *key)
{
    infos_add(infos, key, &(bool){true}, PMIX_BOOL);
}

void infos_add_array(struct infos *infos, const char *key, const void *items, size_t count,
                     pmix_data_type_t type)
{
    pmix_data_array_t array = {.type = type, .size = count, .array = (void *)items};
    infos_add(infos, key, &array, PMIX_DATA_ARRAY);
}

void infos_nest(struct infos *infos, const char *key, struct infos *inner)
{
    infos_add_array(infos, key, inner->items, inner->count, PMIX_INFO);
    infos_free(inner);
}

void infos_free(struct infos *infos)
{
    for (size_t i = 0; i < infos->count; i++)
        PMIx_Value_destruct(&infos->items[i].value);
    free(infos->items);
    *infos = (struct infos){0};
}

pmix_status_t host_pack(struct buffer *out, const void *items, size_t count, pmix_data_type_t type)
{
    pmix_data_buffer_t packed = {0};
    pmix_status_t status =
        count ? PMIx_Data_pack(NULL, &packed, (void *)items, (int32_t)count, type) : PMIX_SUCCESS;
    buffer_append(out, (struct bytes){packed.base_ptr, packed.bytes_used});
    free(packed.base_ptr);
    return status;
}

pmix_status_t host_unpack(struct bytes packed, void *items, size_t count, pmix_data_type_t type)
{
    char *data = (char *)packed.data;
    pmix_data_buffer_t buffer = {
        .base_ptr = data,
        .pack_ptr = data + packed.len,
        .unpack_ptr = data,
        .bytes_allocated = packed.len,
        .bytes_used = packed.len,
    };
    int32_t found = (int32_t)count;
    return count ? PMIx_Data_unpack(NULL, &buffer, items, &found, type) : PMIX_SUCCESS;
}
