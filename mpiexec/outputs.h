/* outputs: where what a rank writes ends up, and with what label: the console, files, or nowhere.
 */
#pragma once

#include "job/spec.h"
#include "mpiexec/console.h"
#include "mpiexec/pattern.h"
#include "mpiexec/request.h"

struct outputs;

/* FAILED is told of each write to a file that fails. Borrows STYLE and CONSOLE. */
struct outputs *outputs_create(const struct output_style *style, struct console *console,
                               void (*failed)(void *arg, const char *why), void *arg);

/* Closes the files, which may fail too. */
void outputs_close(struct outputs *outputs);
void outputs_destroy(struct outputs *outputs);

void outputs_write(struct outputs *outputs, const struct origin *origin, struct bytes data);
bool outputs_have_room(const struct outputs *outputs, enum stream stream);
