#include "pmi_wire/mapping.h"

#include "base/text.h"

#include <string.h>

#define VECTOR "(vector,"

enum {
    NUMBER_MAX = 1 << 20
};

int mapping_read(const char *text, int size, int *node_of, struct error *err)
{
    const char *blocks = text_after(text, VECTOR);
    uint32_t block[3] = {0, 1, 1}; /* the first node, the number of nodes, the ranks on each */
    size_t found = 0;
    int placed = 0;
    for (const char *c = blocks ? blocks : text; placed < size && *(c += strspn(c, "(),"));) {
        struct bytes digits = {c, strcspn(c, "(),")};
        c += digits.len;
        if (!bytes_to_number(digits, NUMBER_MAX, &block[found++]))
            return error_set(err, "'%s' is not a number", text_excerpt(digits).text);
        if (blocks && found < 3)
            continue;
        for (uint64_t i = 0; i < (uint64_t)block[1] * block[2] && placed < size; i++)
            node_of[placed++] = (int)(block[0] + i / block[2]);
        found = 0;
    }
    return found == 0 && placed > 0 ? placed : error_set(err, "the list is incomplete");
}

bool mapping_parse(const char *text, int size, int *node_of)
{
    /* A server may have cut a long value short. */
    if (!text_after(text, VECTOR) || !text_equal(text + strlen(text) - 2, "))"))
        return false;
    struct error ignored;
    int placed = mapping_read(text, size, node_of, &ignored);
    for (int rank = 0; rank < size; rank++) {
        if (placed < 0 || node_of[rank % placed] >= size)
            return false;
        node_of[rank] = node_of[rank % placed];
    }
    return true;
}
