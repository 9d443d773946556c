/* census: what ranks are doing, as groups of ranks that do the same. Each level of the tree merges
 * those of its children, and the size has a bound however large the job is. */
#pragma once

#include "base/idset.h"
#include "job/proc.h"

enum census_state {
    CENSUS_UNREACHED, /* detail: the host that is not up yet */
    CENSUS_SILENT,    /* detail: the host that did not answer */
    CENSUS_UNSTARTED,
    CENSUS_UNINITIALISED,
    CENSUS_STOPPED,
    CENSUS_RUNNING,
    CENSUS_IN_FENCE, /* detail: the members, unless they are a whole job */
    CENSUS_IN_PMIX,
    CENSUS_BLOCKED, /* text: the call; detail: the communicator */
    CENSUS_FINALIZED,
    CENSUS_EXITED,
    CENSUS_STACK,    /* text: the frames */
    CENSUS_NO_STACK, /* text: why */
    CENSUS_STATE_COUNT,
};

enum {
    CENSUS_VARIOUS = -3, /* a number on which a group's ranks differ; see also wait_record.h */
    CENSUS_TEXT_MAX = 400,
    CENSUS_GROUPS_MAX = 256,
    CENSUS_RANGES_MAX = 1024,
};

struct census_group {
    uint32_t state; /* an enum census_state */
    uint32_t job;
    const char *text;
    const char *detail;
    int32_t peer;
    int32_t offset; /* from a rank up to its peer, round the end of the job */
    int32_t tag;
    uint32_t limit_kib;  /* as in wait_record.h; the largest of its ranks' */
    bool details_differ; /* so `detail` is only one of them */
    bool is_rest;        /* of ranks that have no more than the state and the text in common */
    uint32_t count;
    struct idset ranks; /* the lowest of them, if there are too many ranges */
};

/* Starts zeroed. */
struct census {
    struct census_group *groups;
    size_t count;
    uint32_t unlisted; /* ranks for which there was no room */
    uint32_t active;   /* ranks that may still progress without another's help */
    uint32_t debugged; /* blocked ranks to which a debugger is attached */
    uint32_t quiet_ms; /* the shortest of the other ranks' waits; 0 if none waits */
};

/* Adds the ranks of RANGE, which do what LIKE says. Its texts are copied, and may be NULL. */
void census_add(struct census *census, struct census_group like, struct id_range range);
void census_add_quiet(struct census *census, uint32_t quiet_ms);
void census_merge(struct census *census, const struct census *more);

/* Keeps the KEPT largest groups, and joins the others as far as their state and text allow. */
void census_fold(struct census *census, size_t kept);
void census_free(struct census *census);

void census_pack(struct buffer *out, const struct census *census);

/* Merges a packed census into CENSUS. False if it is malformed. */
bool census_merge_packed(struct census *census, struct bytes packed);
