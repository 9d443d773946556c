/* nonblocking: accesses that go on after their call has returned, and their requests.
 *
 * A file has two queues, each of which is served in order. A thread carries out the independent
 * accesses. Collective writes advance in every poll, and while a long one is under way a second
 * thread advances them too. That one uses the VCI, so it turns the library's locks on. An access
 * that takes less time than a hand-over needs neither thread. Call these without the VCI's lock. */
#pragma once

#include "mpi/io/access.h"

/* Once the file has its descriptor. */
void nonblocking_open(struct file *file);

/* Whether it is better done at once, by the thread that asks for it. */
bool nonblocking_is_immediate(const struct io_access *access);

/* Takes ACCESS over, which has no fault unless it is collective. */
struct request *nonblocking_start(const struct io_access *access);

/* Until the file has none under way. The second also ends the threads. */
void nonblocking_wait(struct file *file);
void nonblocking_close(struct file *file);

/* If a request has failed but was freed, so that nobody has been told, moves that to FAULT. */
void nonblocking_take_fault(struct file *file, struct fault *fault);

/* For MPI_Finalize: waits for the independent accesses of files that are still open. */
void nonblocking_finish(void);
