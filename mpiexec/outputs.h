/* outputs: where what a rank writes ends up, and with what label: the console, files, or nowhere.
 */
#pragma once

#include "job/spec.h"
#include "mpiexec/console.h"
#include "mpiexec/nodes.h"
#include "mpiexec/output_style.h"
#include "mpiexec/pattern.h"

struct outputs;

/* FAILED is told of each write to a file that fails. Borrows STYLE and CONSOLE. */
struct outputs *outputs_create(const struct output_style *style, struct console *console,
                               void (*failed)(void *arg, const char *why), void *arg);

/* Closes the files, which may fail too. */
void outputs_close(struct outputs *outputs);
void outputs_destroy(struct outputs *outputs);

/* Empties the files that the job's ranks would write to. Call it for each job, before it starts. */
void outputs_add_job(struct outputs *outputs, const struct job_spec *spec,
                     const struct nodes *nodes);

void outputs_write(struct outputs *outputs, const struct origin *origin, struct bytes data);
bool outputs_have_room(const struct outputs *outputs, enum stream stream);
