#include "mpi/object/info.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    FEW_KEYS = 32,
};

struct info_pair {
    struct list_link link;
    char *value; /* follows the key */
    size_t key_length;
    char key[];
};

struct info {
    struct object object;
    struct list pairs;
    int count;
    struct table by_key; /* empty until there are more than a few */
    /* Keys are mostly asked for in turn, so the search for the next begins at the last. */
    struct list_link *cursor;
    int cursor_position;
};

static struct info environment;
static void (*fill_environment)(struct info *info);

void info_predefine_environment(void (*fill)(struct info *info))
{
    fill_environment = fill;
    object_predefine(&environment.object, OBJECT_INFO, HANDLE_NUMBER(MPI_INFO_ENV));
}

static void refresh(struct info *info)
{
    if (info == &environment)
        fill_environment(info);
}

static void destroy(struct object *object)
{
    struct info *info = (struct info *)object;
    LIST_EACH (pair, &info->pairs, struct info_pair, link)
        free(pair);
    if (info->by_key.buckets)
        table_free(&info->by_key, NULL);
    free(info);
}

struct info *info_create(void)
{
    struct info *info = memory_zeroed(1, sizeof *info);
    object_init(&info->object, OBJECT_INFO, destroy);
    return info;
}

static struct bytes key_of(const struct info_pair *pair)
{
    return (struct bytes){pair->key, pair->key_length};
}

/* Keys often have a prefix in common, so their ends are compared first. KEY is not empty. */
HOT bool has_key(const struct info_pair *pair, struct bytes key)
{
    return pair->key_length == key.len && pair->key[key.len - 1] == key.data[key.len - 1] &&
           memcmp(pair->key, key.data, key.len) == 0;
}

HOT struct info_pair *find(struct info *info, struct bytes key)
{
    refresh(info);
    if (info->by_key.count > 0)
        return table_get(&info->by_key, key);
    LIST_EACH (pair, &info->pairs, struct info_pair, link)
        if (has_key(pair, key))
            return pair;
    return NULL;
}

/* A NUL follows each of the two. */
static struct info_pair *pair_create(struct bytes key, struct bytes value)
{
    struct info_pair *pair = memory_check(malloc(sizeof *pair + key.len + value.len + 2));
    pair->key_length = key.len;
    memcpy(pair->key, key.data, key.len + 1);
    pair->value = memcpy(pair->key + key.len + 1, value.data, value.len + 1);
    return pair;
}

static void append(struct info *info, struct info_pair *pair)
{
    list_append(&info->pairs, &pair->link);
    info->count++;
    if (info->by_key.count > 0) {
        table_put(&info->by_key, key_of(pair), pair);
    } else if (info->count > FEW_KEYS) {
        LIST_EACH (each, &info->pairs, struct info_pair, link)
            table_put(&info->by_key, key_of(each), each);
    }
}

static void replace(struct info *info, struct info_pair *old, struct info_pair *pair)
{
    list_replace(&info->pairs, &old->link, &pair->link);
    if (info->by_key.count > 0)
        table_put(&info->by_key, key_of(pair), pair);
    if (info->cursor == &old->link)
        info->cursor = &pair->link;
    free(old);
}

static void set(struct info *info, struct bytes key, struct bytes value)
{
    struct info_pair *old = find(info, key);
    if (old)
        replace(info, old, pair_create(key, value));
    else
        append(info, pair_create(key, value));
}

/* From the cursor, or from an end if that is nearer. */
static const struct info_pair *pair_at(struct info *info, int position)
{
    int from_last = info->count - 1 - position;
    if (!info->cursor || abs(position - info->cursor_position) > MIN(position, from_last)) {
        info->cursor = position < from_last ? info->pairs.first : info->pairs.last;
        info->cursor_position = position < from_last ? 0 : info->count - 1;
    }
    for (; info->cursor_position < position; info->cursor_position++)
        info->cursor = info->cursor->next;
    for (; info->cursor_position > position; info->cursor_position--)
        info->cursor = info->cursor->previous;
    return CONTAINER_OF(info->cursor, struct info_pair, link);
}

void info_set(struct info *info, const char *key, const char *value)
{
    if (strlen(key) > abi_description.info_key_length_max ||
        strlen(value) >= (size_t)MPI_MAX_INFO_VAL)
        return;
    objects_lock();
    set(info, bytes_of(key), bytes_of(value));
    objects_unlock();
}

void info_set_number(struct info *info, const char *key, long number)
{
    char *digits = text_format("%ld", number);
    info_set(info, key, digits);
    free(digits);
}

char *info_get(struct info *info, const char *key)
{
    if (!info)
        return NULL;
    objects_lock();
    const struct info_pair *pair = find(info, bytes_of(key));
    char *value = pair ? text_copy(pair->value) : NULL;
    objects_unlock();
    return value;
}

/* Stores what fits in ROOM bytes with a NUL, and returns the length of all of TEXT. */
static size_t copy_text(char *buffer, size_t room, const char *text)
{
    size_t length = strlen(text);
    if (room > 0) {
        size_t stored = MIN(length, room - 1);
        memcpy(buffer, text, stored);
        buffer[stored] = '\0';
    }
    return length;
}

void string_report(const char *text, char *buffer, int *length)
{
    *length = (int)copy_text(buffer, *length, text) + 1;
}

static int check_key(struct bytes key)
{
    if (key.len == 0)
        return fail(MPI_ERR_INFO_KEY, "key is empty");
    if (key.len > abi_description.info_key_length_max)
        return fail(MPI_ERR_INFO_KEY, "key is longer than %zu bytes",
                    abi_description.info_key_length_max);
    return MPI_SUCCESS;
}

/* *PAIR is NULL unless the user's KEY is valid and INFO has it. */
HOT int look_up(struct info *info, const char *key, struct info_pair **pair)
{
    struct bytes bytes = bytes_of(key);
    int code = check_key(bytes);
    *pair = code ? NULL : find(info, bytes);
    return code;
}

int mpi_info_create(struct info **info)
{
    *info = info_create();
    return MPI_SUCCESS;
}

int mpi_info_dup(struct info *info, struct info **newinfo)
{
    refresh(info);
    *newinfo = info_create();
    LIST_EACH (pair, &info->pairs, struct info_pair, link)
        append(*newinfo, pair_create(key_of(pair), bytes_of(pair->value)));
    return MPI_SUCCESS;
}

int mpi_info_free(struct info **info)
{
    if (*info == &environment)
        return fail(MPI_ERR_INFO, "info is MPI_INFO_ENV");
    object_release(*info);
    *info = NULL;
    return MPI_SUCCESS;
}

int mpi_info_set(struct info *info, const char *key, const char *value)
{
    struct bytes key_bytes = bytes_of(key);
    struct bytes value_bytes = bytes_of(value);
    int code = check_key(key_bytes);
    if (code)
        return code;
    if (value_bytes.len > (size_t)MPI_MAX_INFO_VAL)
        return fail(MPI_ERR_INFO_VALUE, "value is longer than %d bytes", MPI_MAX_INFO_VAL);
    set(info, key_bytes, value_bytes);
    return MPI_SUCCESS;
}

int mpi_info_set_hex(struct info *info, const char *key, const void *value, int value_size)
{
    int code = check_pointer(value, "value");
    if (code)
        return code;
    char *text = text_hex((struct bytes){value, value_size});
    objects_lock();
    code = mpi_info_set(info, key, text);
    objects_unlock();
    free(text);
    return code;
}

int mpi_info_delete(struct info *info, const char *key)
{
    struct info_pair *pair;
    int code = look_up(info, key, &pair);
    if (code)
        return code;
    if (!pair)
        return fail(MPI_ERR_INFO_NOKEY, "key is \"%s\", which info does not have", key);
    info->cursor = info->cursor == &pair->link ? pair->link.next : NULL;
    table_remove(&info->by_key, key_of(pair));
    list_remove(&info->pairs, &pair->link);
    info->count--;
    free(pair);
    return MPI_SUCCESS;
}

int mpi_info_get(struct info *info, const char *key, int valuelen, char *value, int *flag)
{
    if (valuelen < 0)
        return fail(MPI_ERR_ARG, "valuelen is %d", valuelen);
    struct info_pair *pair;
    int code = look_up(info, key, &pair);
    *flag = pair != NULL;
    if (pair)
        copy_text(value, (size_t)valuelen + 1, pair->value);
    return code;
}

int mpi_info_get_string(struct info *info, const char *key, int *buflen, char *value, int *flag)
{
    if (*buflen < 0)
        return fail(MPI_ERR_ARG, "buflen is %d", *buflen);
    if (*buflen > 0 && !value)
        return fail(MPI_ERR_ARG, "value is NULL");
    struct info_pair *pair;
    int code = look_up(info, key, &pair);
    *flag = pair != NULL;
    if (pair)
        string_report(pair->value, value, buflen);
    return code;
}

int mpi_info_get_valuelen(struct info *info, const char *key, int *valuelen, int *flag)
{
    struct info_pair *pair;
    int code = look_up(info, key, &pair);
    *flag = pair != NULL;
    if (pair)
        *valuelen = (int)strlen(pair->value);
    return code;
}

int mpi_info_get_nkeys(struct info *info, int *nkeys)
{
    refresh(info);
    *nkeys = info->count;
    return MPI_SUCCESS;
}

int mpi_info_get_nthkey(struct info *info, int n, char *key)
{
    refresh(info);
    if (n < 0 || n >= info->count)
        return fail(MPI_ERR_ARG, "n is %d, but the number of keys is %d", n, info->count);
    copy_text(key, abi_description.info_key_length_max + 1, pair_at(info, n)->key);
    return MPI_SUCCESS;
}
