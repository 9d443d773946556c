/* tools: what the calls of the tool information interface share. They return their errors, and
 * invoke no handler. */
#pragma once

#include "base/buffer.h"

/* ERROR while the interface is initialised, and otherwise MPI_T_ERR_NOT_INITIALIZED. */
int tools_result(int error);

/* MPI_SUCCESS if it is initialised and INDEX is below COUNT. */
int tools_check_index(int index, size_t count);

/* Checks that it is initialised and that RESULT is given, and stores VALUE there. */
int tools_answer(int *result, int value);

/* Most results are optional. */
void tools_store(int *result, int value);

/* *LENGTH is the room in BUFFER, and becomes what was stored, or with no room what is needed. */
void tools_store_text(struct bytes text, char *buffer, int *length);
