/* library: loads one of our modules, such as those that link with hwloc or libpmix. */
#pragma once

#include "base/error.h"

/* Loads DIRECTORY/NAME.so for good, and returns its table of functions, NAME_module, or NULL. */
const void *library_open_module(const char *directory, const char *name, struct error *err);
