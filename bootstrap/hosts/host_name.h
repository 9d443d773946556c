/* host_name: what the spelling of a host's name tells, with no name service. */
#pragma once

#include "base/buffer.h"

bool host_name_is_address(const char *name);

/* NAME in lower case and without the mark of a network, so that "N1-ib.site" and "n1.ib0.site"
 * both give "n1.site". The caller frees it. */
char *host_name_plain(const char *name);

/* Whether two names agree up to their first dot, once both are plain. */
bool host_name_same_label(const char *a, const char *b);

/* Whether two names differ in their numbers alone, as "vm9" and "vm10" do. */
bool host_name_same_series(const char *a, const char *b);
