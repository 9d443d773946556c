/* hatch: the socket through which `mpiexec --inspect` reaches a running mpiexec. A visitor sends
 * one byte and gets a report. The name is abstract, so there is no file to leave behind, and ends
 * in random digits, so nobody can take it first. Both ends ask the kernel who the other is. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <sys/socket.h>

/* The user's id, the process's id and the digits follow, with a dash after each id. */
#define HATCH_PREFIX "volley-mpiexec-"

struct hatch;

/* Calls ASKED when the job's owner wants a report. It opens a moment later, so that a short job
 * pays nothing. */
struct hatch *hatch_create(struct event_base *loop, loop_callback *asked, void *arg);
void hatch_destroy(struct hatch *hatch);

/* To all who have asked. */
void hatch_answer(struct hatch *hatch, struct bytes report);

/* Whether the other end of FD is this user's. *PID becomes its process. */
bool hatch_leads_to_us(int fd, pid_t *pid);

/* Calls bind or connect with the abstract NAME. */
int hatch_bind(int fd, const char *name);
int hatch_connect(int fd, const char *name);
