#include "mpi/object/info.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_LENGTH_MAX = 255 /* in both ABIs, of which only one counts the NUL in MPI_MAX_INFO_KEY */
};

struct info_pair {
    char *key;
    char *value;
};

struct info {
    struct object object;
    struct info_pair *pairs;
    int count;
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
    for (int i = 0; i < info->count; i++) {
        free(info->pairs[i].key);
        free(info->pairs[i].value);
    }
    free(info->pairs);
    free(info);
}

struct info *info_create(void)
{
    struct info *info = memory_zeroed(1, sizeof *info);
    object_init(&info->object, OBJECT_INFO, destroy);
    return info;
}

static struct info_pair *find(struct info *info, const char *key)
{
    refresh(info);
    for (int i = 0; i < info->count; i++)
        if (strcmp(info->pairs[i].key, key) == 0)
            return &info->pairs[i];
    return NULL;
}

static void append(struct info *info, const char *key, const char *value)
{
    info->pairs = memory_grow(info->pairs, info->count, sizeof *info->pairs);
    info->pairs[info->count++] = (struct info_pair){text_copy(key), text_copy(value)};
}

void info_set(struct info *info, const char *key, const char *value)
{
    objects_lock();
    struct info_pair *pair = find(info, key);
    if (pair)
        text_replace(&pair->value, value);
    else
        append(info, key, value);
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
    const struct info_pair *pair = find(info, key);
    char *value = pair ? text_copy(pair->value) : NULL;
    objects_unlock();
    return value;
}

void string_report(const char *text, char *buffer, int *length)
{
    *length = snprintf(buffer, *length, "%s", text) + 1;
}

static int check_key(const char *key)
{
    if (!*key)
        return fail(MPI_ERR_INFO_KEY, "key is empty");
    if (strlen(key) > KEY_LENGTH_MAX)
        return fail(MPI_ERR_INFO_KEY, "key is longer than %d bytes", KEY_LENGTH_MAX);
    return MPI_SUCCESS;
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
    for (int i = 0; i < info->count; i++)
        append(*newinfo, info->pairs[i].key, info->pairs[i].value);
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
    int code = check_key(key);
    if (code)
        return code;
    if (strlen(value) > MPI_MAX_INFO_VAL)
        return fail(MPI_ERR_INFO_VALUE, "value is longer than %d bytes", MPI_MAX_INFO_VAL);
    info_set(info, key, value);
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
    int code = check_key(key);
    if (code)
        return code;
    struct info_pair *pair = find(info, key);
    if (!pair)
        return fail(MPI_ERR_INFO_NOKEY, "key is \"%s\", which info does not have", key);
    free(pair->key);
    free(pair->value);
    info->count--;
    memmove(pair, pair + 1, (info->pairs + info->count - pair) * sizeof *pair);
    return MPI_SUCCESS;
}

/* *VALUE is borrowed, and NULL if there is none. */
static int look_up(struct info *info, const char *key, const char **value, int *flag)
{
    const struct info_pair *pair = find(info, key);
    *value = pair ? pair->value : NULL;
    *flag = pair != NULL;
    return check_key(key);
}

int mpi_info_get(struct info *info, const char *key, int valuelen, char *value, int *flag)
{
    if (valuelen < 0)
        return fail(MPI_ERR_ARG, "valuelen is %d", valuelen);
    const char *found;
    int code = look_up(info, key, &found, flag);
    if (found)
        snprintf(value, (size_t)valuelen + 1, "%s", found);
    return code;
}

int mpi_info_get_string(struct info *info, const char *key, int *buflen, char *value, int *flag)
{
    if (*buflen < 0)
        return fail(MPI_ERR_ARG, "buflen is %d", *buflen);
    if (*buflen > 0 && !value)
        return fail(MPI_ERR_ARG, "value is NULL");
    const char *found;
    int code = look_up(info, key, &found, flag);
    if (found)
        string_report(found, value, buflen);
    return code;
}

int mpi_info_get_valuelen(struct info *info, const char *key, int *valuelen, int *flag)
{
    const char *found;
    int code = look_up(info, key, &found, flag);
    if (found)
        *valuelen = (int)strlen(found);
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
    snprintf(key, KEY_LENGTH_MAX + 1, "%s", info->pairs[n].key);
    return MPI_SUCCESS;
}
