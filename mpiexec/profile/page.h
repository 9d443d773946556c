/* page: a profile as one HTML page, which has no script and fetches nothing. */
#pragma once

#include "mpiexec/profile/summary.h"

void page_write(const struct profile_view *view, const char *command, struct buffer *out);
