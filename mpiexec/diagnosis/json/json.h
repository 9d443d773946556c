/* json: writes a report as JSON. It links with Jansson, and is a module that only --report loads.
 */
#pragma once

#include "mpiexec/diagnosis/json/report_contents.h"

#include <stdio.h>

struct json_module {
    /* False if OUT could not be written. */
    bool (*write)(const struct report_contents *contents, FILE *out);
};

extern const struct json_module json_module;
