/* level: the kinds of hardware that ranks are mapped by and bound to, and their names. */
#pragma once

#include <stdbool.h>

enum level {
    LEVEL_MACHINE,
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_L5,
    LEVEL_L4,
    LEVEL_L3,
    LEVEL_L2,
    LEVEL_L1,
    LEVEL_CORE,
    LEVEL_THREAD,
    LEVEL_COUNT,
};

/* For messages that list the choices. */
#define LEVEL_WORDS "hwthread, core, l1cache, l2cache, l3cache, numa, socket, machine"

/* WORD is in lower case. */
bool level_parse(const char *word, enum level *level);

/* For messages: "NUMA node". An "s" makes it plural. */
const char *level_noun(enum level level);
