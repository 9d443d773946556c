/* number_lists: the values of options that are lists of numbers. */
#pragma once

#include "base/idset.h"

/* Some of a job's ranks: "0", "1,4-7", "all" or "none". RANKS needs freeing after a failure too. */
int number_lists_ranks(const char *text, struct idset *ranks, struct error *err);

/* Appends a host for each rank, as "+nN" for index N in the job's list. */
int number_lists_rank_map(const char *text, struct strings *hosts, struct error *err);

/* SIZES is a list of "a", "a:b" and "a:b:step". *SIZE becomes the largest of them that is not above
 * it, or if it is 0 the largest of all: we can always oversubscribe. */
int number_lists_soft_size(const char *sizes, uint32_t *size, struct error *err);
