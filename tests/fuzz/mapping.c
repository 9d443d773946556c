/* The input is a launcher's PMI_process_mapping. */
#include "pmi_wire/mapping.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum {
    SIZE = 50
};

void fuzz_one(struct bytes input)
{
    char *text = text_from_bytes(input);
    int node_of[SIZE];
    if (mapping_parse(text, SIZE, node_of))
        for (int rank = 0; rank < SIZE; rank++)
            REQUIRE(node_of[rank] >= 0 && node_of[rank] < SIZE);
    free(text);
}
