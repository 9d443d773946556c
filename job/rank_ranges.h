/* rank_ranges: some of a job's ranks, as a user lists them: "0", "1,4-7", "all" or "none". */
#pragma once

#include "base/pack.h"
#include "job/proc.h"

/* Starts zeroed. */
struct rank_ranges {
    struct rank_range {
        uint32_t first;
        uint32_t last;
    } * items; /* ascending */
    size_t count;
};

int rank_ranges_parse(struct rank_ranges *ranges, const char *text, struct error *err);
void rank_ranges_free(struct rank_ranges *ranges);

bool rank_ranges_have(const struct rank_ranges *ranges, uint32_t rank);
uint32_t rank_ranges_count_below(const struct rank_ranges *ranges, uint32_t end);

void rank_ranges_pack(struct buffer *out, const struct rank_ranges *ranges);
void rank_ranges_unpack(struct unpack *in, struct rank_ranges *ranges);
