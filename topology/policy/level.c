#include "topology/policy/level.h"

#include "base/text.h"

static const struct {
    const char *noun;
    const char *words[6];
} levels[LEVEL_COUNT] = {
    [LEVEL_MACHINE] = {"machine", {"machine", "board"}},
    [LEVEL_PACKAGE] = {"socket", {"socket", "sockets", "package"}},
    [LEVEL_NUMA] = {"NUMA node", {"numa"}},
    [LEVEL_L5] = {"L5 cache", {"l5cache", "l5dcache", "l5ucache"}},
    [LEVEL_L4] = {"L4 cache", {"l4cache", "l4dcache", "l4ucache"}},
    [LEVEL_L3] = {"L3 cache", {"l3cache", "l3dcache", "l3ucache"}},
    [LEVEL_L2] = {"L2 cache", {"l2cache", "l2dcache", "l2ucache"}},
    [LEVEL_L1] = {"L1 cache", {"l1cache", "l1dcache", "l1ucache"}},
    [LEVEL_CORE] = {"core", {"core", "cores"}},
    [LEVEL_THREAD] = {"hardware thread", {"hwthread", "hwthreads", "thread", "threads"}},
};

bool level_parse(const char *word, enum level *level)
{
    for (enum level candidate = 0; candidate < LEVEL_COUNT; candidate++) {
        for (const char *const *known = levels[candidate].words; *known; known++) {
            if (text_equal(word, *known)) {
                *level = candidate;
                return true;
            }
        }
    }
    return false;
}

const char *level_noun(enum level level)
{
    return levels[level].noun;
}
