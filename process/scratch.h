/* scratch: a private directory in memory for a job's files on one node.
 *
 * Its name is chosen at once, since ranks are told it, but it is made only if it is needed. Its
 * owner holds a lock on it, by which the owner's guard or parent can tell that it has been
 * abandoned. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct scratch {
    char *path;
    int lock; /* 0 until the directory is made */
};

int scratch_choose(struct scratch *scratch, struct error *err);
int scratch_make(struct scratch *scratch, struct error *err);
void scratch_remove(struct scratch *scratch);
void scratch_free(struct scratch *scratch);

/* For a directory inside it. */
void scratch_remove_tree(const char *path);

/* Whether PATH has the form that we choose. */
bool scratch_is_ours(const char *path);

/* Removes this user's directories whose owners were killed. */
void scratch_remove_abandoned(void);
