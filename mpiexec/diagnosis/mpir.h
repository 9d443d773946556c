/* mpir: the MPIR Process Acquisition Interface, through which a debugger finds the first job's
 * ranks. The debugger reads and writes our memory by name, so the state here is global. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool mpir_is_debugged(void);

/* HOST is borrowed until mpir_forget. */
void mpir_add(uint32_t size, uint32_t rank, const char *host, const char *program, uint32_t pid);

/* Every rank has been added. Returns when the debugger, if there is one, lets us go on. */
void mpir_publish(uint32_t size);

/* Lets a debugger look at the job before it is killed. */
void mpir_announce_abort(const char *why);

void mpir_forget(void);
