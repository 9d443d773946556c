/* mapping: reads the node of each rank from text such as "(vector,(0,4,2))": from node 0 on, 4
 * nodes with 2 ranks each. Several such blocks may follow each other. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Also takes a plain list of nodes, as -rankmap does. Returns how many ranks it placed, which is at
 * most SIZE, or -1. */
int mapping_read(const char *text, int size, int *node_of, struct error *err);

/* For PMI_process_mapping, which repeats until every rank has a node. False for any other form, and
 * for a node number of SIZE or more. */
bool mapping_parse(const char *text, int size, int *node_of);
