#include "job/namelist.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/proc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Such a number leaves room in 32 bits to count every node on from it. */
    WIDTH_MAX = 9,
    NUMBER_MAX = 999999999,
};

static char *name_at(const struct name_run *run, uint32_t offset)
{
    if (run->width == 0)
        return text_format("%s%s", run->prefix, run->suffix);
    return text_format("%s%0*u%s", run->prefix, (int)run->width, run->number + offset, run->suffix);
}

static bool comes_next(const struct name_run *run, const char *name)
{
    char *next = name_at(run, run->count);
    bool same = text_equal(next, name);
    free(next);
    return same;
}

static void free_run(struct name_run *run)
{
    free(run->prefix);
    free(run->suffix);
}

/* The digits of NAME around the first place where OTHER differs. */
static struct bytes differing_digits(const char *name, const char *other)
{
    size_t start = 0;
    while (name[start] && name[start] == other[start])
        start++;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    return (struct bytes){name + start, strspn(name + start, "0123456789")};
}

/* A name may hold several numbers, and only the second name of a run shows which one counts. */
static bool pick_number(struct name_run *lone, const char *second)
{
    struct bytes digits = differing_digits(lone->prefix, second);
    struct name_run run = *lone;
    if (digits.len > WIDTH_MAX || !bytes_to_number(digits, NUMBER_MAX, &run.number))
        return false;
    run.width = (uint32_t)digits.len;
    run.prefix = text_format("%.*s", (int)(digits.data - lone->prefix), lone->prefix);
    run.suffix = text_copy(digits.data + digits.len);
    if (!comes_next(&run, second)) {
        free_run(&run);
        return false;
    }
    free_run(lone);
    *lone = run;
    return true;
}

static void add_run(struct namelist *list, struct name_run run)
{
    run.first = list->count;
    list->runs = memory_grow(list->runs, list->run_count, sizeof run);
    list->runs[list->run_count++] = run;
    list->count += run.count;
}

static bool extend(struct name_run *run, const char *name)
{
    bool fits = run->width == 0 ? pick_number(run, name) : comes_next(run, name);
    if (fits)
        run->count++;
    return fits;
}

void namelist_add(struct namelist *list, const char *name)
{
    if (list->run_count > 0 && extend(&list->runs[list->run_count - 1], name)) {
        list->count++;
        return;
    }
    add_run(list,
            (struct name_run){.prefix = text_copy(name), .suffix = text_copy(""), .count = 1});
}

void namelist_free(struct namelist *list)
{
    for (size_t i = 0; i < list->run_count; i++)
        free_run(&list->runs[i]);
    free(list->runs);
    *list = (struct namelist){0};
}

char *namelist_name(const struct namelist *list, uint32_t index)
{
    size_t low = 0;
    size_t high = list->run_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (list->runs[middle].first <= index)
            low = middle;
        else
            high = middle;
    }
    return name_at(&list->runs[low], index - list->runs[low].first);
}

/* A single name packs without a number or a suffix, since a list with no pattern has many. */
void namelist_pack(struct buffer *out, const struct namelist *list)
{
    pack_u32(out, (uint32_t)list->run_count);
    for (size_t i = 0; i < list->run_count; i++) {
        const struct name_run *run = &list->runs[i];
        pack_text(out, run->prefix);
        pack_u32(out, run->width);
        if (run->width == 0)
            continue;
        pack_u32(out, run->number);
        pack_u32(out, run->count);
        pack_text(out, run->suffix);
    }
}

void namelist_unpack(struct unpack *in, struct namelist *list)
{
    uint32_t run_count = unpack_count(in, 2 * sizeof(uint32_t) + 1);
    for (uint32_t i = 0; i < run_count && !in->failed; i++) {
        struct name_run run = {.count = 1};
        const char *prefix = unpack_text(in);
        const char *suffix = "";
        run.width = unpack_at_most(in, WIDTH_MAX);
        if (run.width > 0) {
            run.number = unpack_at_most(in, NUMBER_MAX);
            run.count = unpack_u32(in);
            suffix = unpack_text(in);
        }
        in->failed |= run.count == 0 || run.count > NODES_MAX - list->count;
        if (in->failed)
            return;
        run.prefix = text_copy(prefix);
        run.suffix = text_copy(suffix);
        add_run(list, run);
    }
}
