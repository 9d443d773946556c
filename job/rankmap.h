/* rankmap: the node of every rank of a job, in a size that follows the pattern of the placement
 * and not the number of ranks. */
#pragma once

#include "base/idset.h"
#include "job/proc.h"

/* RANKS_EACH consecutive ranks on each of NODE_COUNT consecutive nodes. */
struct rank_block {
    uint32_t first_rank;
    uint32_t first_node;
    uint32_t node_count;
    uint32_t ranks_each;
    uint32_t sweep; /* the index of the first block of the run of ascending nodes that it is in */
};

/* Starts zeroed. */
struct rankmap {
    struct rank_block *blocks;
    size_t block_count;
    uint32_t size;
};

/* Puts the next COUNT ranks, at least one, on NODE. */
void rankmap_append(struct rankmap *map, uint32_t node, uint32_t count);
void rankmap_free(struct rankmap *map);

uint32_t rankmap_node_of(const struct rankmap *map, uint32_t rank);
uint32_t rankmap_node_end(const struct rankmap *map); /* one past the highest node */
uint32_t rankmap_count_on(const struct rankmap *map, const struct idset *nodes);

/* The ranks on NODE in ascending order. The caller frees them. */
uint32_t *rankmap_ranks_on(const struct rankmap *map, uint32_t node, uint32_t *count);

/* The value of PMI_process_mapping, or NULL if it would be longer than MAX_LEN. Nodes are
 * numbered from 0 in order of appearance. The caller frees it. */
char *rankmap_to_text(const struct rankmap *map, size_t max_len);

void rankmap_pack(struct buffer *out, const struct rankmap *map);
void rankmap_unpack(struct unpack *in, struct rankmap *map);
