#include "mpi/object/error_codes.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/abi.h"
#include "mpi/object/error_classes.h"
#include "mpi/object/errors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLASS_BITS = 7,
    CLASS_LIMIT = 1 << CLASS_BITS,
    FIRST_SLOT = 8, /* the standard ABI has the tool interface's classes in slot 7 */
    SLOT_LIMIT = 128,
};

#define FIRST_ADDED (MPI_ERR_LASTCODE + 1)

/* A class or a code of the user's. */
struct added {
    int class;      /* its own number if it is a class, and MPI_SUCCESS once it is removed */
    int code_count; /* of a class */
    char *string;
};

struct described_code {
    int code;
    char text[ERROR_TEXT_SIZE];
};

/* Where codes are classes. */
static _Thread_local struct described_code latest;

/* All under objects_lock. */
static struct described_code recent[SLOT_LIMIT];
static unsigned recent_count;
static struct added *added;
static int added_count;
static int last_used_class;

__attribute__((constructor)) static void start_with_no_added_class(void)
{
    last_used_class = MPI_ERR_LASTCODE;
}

static bool codes_are_classes(void)
{
    return MPI_ERR_LASTCODE < CLASS_LIMIT;
}

static const char *class_text(int class)
{
    const char *text = error_class_text(abi_error_in(class));
    if (!text && codes_are_classes() && class > MPI_SUCCESS && class < MPI_ERR_LASTCODE)
        return "error of a class that Volley does not use";
    return text;
}

static int describe(struct described_code *place, int code, const char *message)
{
    snprintf(place->text, sizeof place->text, "%s", message);
    return place->code = code;
}

int error_code_create(int class, const char *message)
{
    if (class <= MPI_SUCCESS || class >= CLASS_LIMIT || class >= FIRST_ADDED)
        return class;
    if (codes_are_classes())
        return describe(&latest, class, message);
    objects_lock();
    int slot = FIRST_SLOT + (int)(recent_count++ % (SLOT_LIMIT - FIRST_SLOT));
    int code = describe(&recent[slot], class | slot << CLASS_BITS, message);
    objects_unlock();
    return code;
}

static struct added *find_added(int code)
{
    if (code < FIRST_ADDED || code - FIRST_ADDED >= added_count)
        return NULL;
    struct added *entry = &added[code - FIRST_ADDED];
    return entry->class != MPI_SUCCESS ? entry : NULL;
}

/* Returns 0 unless CODE is one of ours. */
static int slot_of(int code)
{
    int slot = code / CLASS_LIMIT;
    int class = code % CLASS_LIMIT;
    bool is_ours = slot >= FIRST_SLOT && slot < SLOT_LIMIT && class && class_text(class);
    return is_ours && !codes_are_classes() ? slot : 0;
}

/* Returns -1 if CODE is not one. */
static int class_of(int code)
{
    const struct added *entry = find_added(code);
    if (entry)
        return entry->class;
    if (slot_of(code))
        return code % CLASS_LIMIT;
    return class_text(code) ? code : -1;
}

static const char *string_of(int code)
{
    const struct added *entry = find_added(code);
    if (entry)
        return entry->string ? entry->string : "";
    if (code != MPI_SUCCESS && code == latest.code)
        return latest.text;
    int slot = slot_of(code);
    if (slot && recent[slot].code == code)
        return recent[slot].text;
    return class_text(class_of(code));
}

bool error_code_describe(int code, char *text, size_t size)
{
    objects_lock();
    const char *string = string_of(code);
    if (string)
        snprintf(text, size, "%s", string);
    objects_unlock();
    return string != NULL;
}

int *error_last_used_class(void)
{
    return &last_used_class;
}

static int refuse_code(int errorcode)
{
    return fail(MPI_ERR_ARG, "errorcode is %d, which is not an error code", errorcode);
}

int mpi_error_class(int errorcode, int *errorclass)
{
    int class = class_of(errorcode);
    if (class < 0)
        return refuse_code(errorcode);
    *errorclass = class;
    return MPI_SUCCESS;
}

int mpi_error_string(int errorcode, char *string, int *resultlen)
{
    if (!error_code_describe(errorcode, string, MPI_MAX_ERROR_STRING))
        return refuse_code(errorcode);
    *resultlen = (int)strlen(string);
    return MPI_SUCCESS;
}

static int add(int class)
{
    added = memory_grow(added, added_count, sizeof *added);
    added[added_count] = (struct added){.class = class};
    return FIRST_ADDED + added_count++;
}

static void remove_added(struct added *entry)
{
    *entry = (struct added){0};
    while (added_count > 0 && added[added_count - 1].class == MPI_SUCCESS)
        added_count--;
    while (last_used_class >= FIRST_ADDED && class_of(last_used_class) != last_used_class)
        last_used_class--;
}

int mpi_add_error_class(int *errorclass)
{
    *errorclass = last_used_class = add(FIRST_ADDED + added_count);
    return MPI_SUCCESS;
}

int mpi_add_error_code(int errorclass, int *errorcode)
{
    if (errorclass <= MPI_SUCCESS || class_of(errorclass) != errorclass)
        return fail(MPI_ERR_ARG, "errorclass is %d, which is not a class of errors", errorclass);
    struct added *class = find_added(errorclass);
    if (class)
        class->code_count++;
    *errorcode = add(errorclass);
    return MPI_SUCCESS;
}

static int refuse_not_added(int errorcode)
{
    return fail(MPI_ERR_ARG, "errorcode is %d, which the program has not added", errorcode);
}

int mpi_add_error_string(int errorcode, const char *string)
{
    struct added *entry = find_added(errorcode);
    if (!entry)
        return refuse_not_added(errorcode);
    if (strlen(string) >= (size_t)MPI_MAX_ERROR_STRING)
        return fail(MPI_ERR_ARG, "string is longer than %d bytes", MPI_MAX_ERROR_STRING - 1);
    text_replace(&entry->string, string);
    return MPI_SUCCESS;
}

int mpi_remove_error_class(int errorclass)
{
    struct added *entry = find_added(errorclass);
    if (!entry || entry->class != errorclass)
        return fail(MPI_ERR_ARG, "errorclass is %d, which is not an added class", errorclass);
    if (entry->code_count > 0)
        return fail(MPI_ERR_ARG, "errorclass still has codes");
    if (entry->string)
        return fail(MPI_ERR_ARG, "errorclass still has a string");
    remove_added(entry);
    return MPI_SUCCESS;
}

int mpi_remove_error_code(int errorcode)
{
    struct added *entry = find_added(errorcode);
    if (!entry)
        return refuse_not_added(errorcode);
    if (entry->class == errorcode)
        return fail(MPI_ERR_ARG, "errorcode is a class");
    if (entry->string)
        return fail(MPI_ERR_ARG, "errorcode still has a string");
    struct added *class = find_added(entry->class);
    if (class)
        class->code_count--;
    remove_added(entry);
    return MPI_SUCCESS;
}

int mpi_remove_error_string(int errorcode)
{
    struct added *entry = find_added(errorcode);
    if (!entry)
        return refuse_not_added(errorcode);
    free(entry->string);
    entry->string = NULL;
    return MPI_SUCCESS;
}
