/* usage: what this process has taken from the machine. */
#pragma once

long peak_kib(void);
long heap_bytes(void);
long page_faults(void);
long voluntary_switches(void);
int count_threads(void);
int count_descriptors(void);
