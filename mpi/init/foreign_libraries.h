/* foreign_libraries: whether the other libraries in this process can work with ours. */
#pragma once

#include "base/error.h"

/* Fails if we were preloaded into a program that would pass us another ABI's handles. */
int foreign_libraries_check(struct error *err);
