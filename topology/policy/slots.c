#include "topology/policy/slots.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Without a socket of its own, SLOT keeps the one that it has: "1:0,2" is two cores of socket 1. */
static int parse_slot(struct slot_entry *slot, struct bytes text, struct error *err)
{
    if (memchr(text.data, ':', text.len)) {
        struct bytes socket = bytes_split(&text, ':');
        if (!bytes_to_number(socket, RANGE_NUMBER_MAX, &slot->socket))
            return error_set(err, "'%s' is not the number of a socket", text_excerpt(socket).text);
        slot->in_socket = true;
    }
    slot->all_cores = bytes_equal(text, bytes_of("*"));
    return slot->all_cores ? 0 : range_parse(&slot->cores, text, err);
}

int slots_parse(struct slots *slots, const char *text, struct error *err)
{
    struct slot_entry slot = {0};
    for (const char *rest = text;; rest++) {
        size_t len = strcspn(rest, ",;");
        if (parse_slot(&slot, (struct bytes){rest, len}, err) < 0)
            return error_prefix(err, "slot=%s", text_excerpt(bytes_of(text)).text);
        slots->items = memory_grow(slots->items, slots->count, sizeof *slots->items);
        slots->items[slots->count++] = slot;
        rest += len;
        if (*rest == '\0')
            return 0;
        if (*rest == ';')
            slot = (struct slot_entry){0};
    }
}

void slots_free(struct slots *slots)
{
    free(slots->items);
    *slots = (struct slots){0};
}
