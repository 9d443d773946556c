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

/* RANK must be higher than every member. */
void rank_ranges_add_last(struct rank_ranges *ranges, uint32_t rank);

/* Adds MORE, whose ranges may be in any order. */
void rank_ranges_unite(struct rank_ranges *ranges, const struct rank_ranges *more);

/* Appends such as "0-2,4", and "..." once it is past WIDTH. Returns how many ranks it named. */
uint32_t rank_ranges_write(const struct rank_ranges *ranges, size_t width, struct buffer *out);

void rank_ranges_pack(struct buffer *out, const struct rank_ranges *ranges);
void rank_ranges_unpack(struct unpack *in, struct rank_ranges *ranges);
