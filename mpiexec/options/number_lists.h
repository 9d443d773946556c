/* number_lists: the values of -rankmap and -soft. */
#pragma once

#include "base/strings.h"

#include <stdint.h>

/* Appends a host for each rank, as "+nN" for index N in the job's list. */
int number_lists_rank_map(const char *text, struct strings *hosts, struct error *err);

/* SIZES is a list of "a", "a:b" and "a:b:step". *SIZE becomes the largest of them that is not above
 * it, or if it is 0 the largest of all: we can always oversubscribe. */
int number_lists_soft_size(const char *sizes, uint32_t *size, struct error *err);
