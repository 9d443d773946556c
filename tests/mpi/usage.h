/* usage: what this process has taken from the machine. */
#pragma once

#include <stdbool.h>

long peak_kib(void);
long heap_bytes(void);
bool has_sanitizer_malloc(void);
long page_faults(void);
long voluntary_switches(void);
int count_threads(void);
int count_descriptors(void);
