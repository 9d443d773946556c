/* task_logs: the directory with the output of each task. A log is named for its task's line, and
 * none is ever written over, since after an edit another task may have that line. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Creates the directory GIVEN, or by default one beside TASK_FILE, and returns its path for the
 * caller to free. NULL: see ERR. */
char *task_logs_open(const char *given, const char *task_file, struct error *err);

/* Removes the logs of earlier runs, and nothing else. */
void task_logs_clear(const char *directory);

/* Returns the descriptor of a new log. The caller frees *PATH, after a failure too. */
int task_logs_create(const char *directory, uint32_t line, char **path, struct error *err);
