/* output_routing: where what a rank writes ends up, and with what label: the console, files, or
 * nowhere.
 */
#pragma once

#include "job/spec.h"
#include "mpiexec/options/output_style.h"
#include "mpiexec/options/pattern.h"
#include "mpiexec/placement/nodes.h"
#include "mpiexec/stdio/console.h"

struct output_routing;

/* FAILED is told of each write to a file that fails. Borrows STYLE and CONSOLE. */
struct output_routing *output_routing_create(const struct output_style *style,
                                             struct console *console,
                                             void (*failed)(void *arg, const char *why), void *arg);

/* Closes the files, which may fail too. */
void output_routing_close(struct output_routing *routing);
void output_routing_destroy(struct output_routing *routing);

/* Empties the files that the job's ranks would write to. Call it for each job, before it starts. */
void output_routing_add_job(struct output_routing *routing, const struct job_spec *spec,
                            const struct nodes *nodes);

void output_routing_write(struct output_routing *routing, const struct origin *origin,
                          struct bytes data);
bool output_routing_has_room(const struct output_routing *routing, enum stdio_stream stream);
