/* dialer: reaches a listener of the job, which may have several addresses of which we can use only
 * some. It tries the next address when the last has failed or been slow, keeps the first connection
 * that proves the secret, and starts over if none does. Unlike in base/dial.h, an address has not
 * won when it connects, since it may lead to another machine's listener. */
#pragma once

#include "control/handshake.h"

/* Takes over CONNECTION, which is NULL if every address keeps refusing. It may destroy the dialer.
 */
typedef void dialer_callback(void *arg, struct connection *connection);

struct dialer;

/* ADDRESS is a listener's. Borrows SECRET. It has no deadline. */
struct dialer *dialer_create(struct event_base *loop, const char *address,
                             const struct job_secret *secret, dialer_callback *callback, void *arg);
void dialer_destroy(struct dialer *dialer);
