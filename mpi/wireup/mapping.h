/* mapping: reads PMI_process_mapping, such as "(vector,(0,4,2))": from node 0 on, 4 nodes with 2
 * ranks each. Blocks follow each other, and the whole repeats until every rank has a node. */
#pragma once

#include <stdbool.h>

/* False for any other form, and for a node number of SIZE or more. */
bool mapping_parse(const char *text, int size, int *node_of);
