/* crash_record: what a crashing process sends to its proxy. It then holds still until the proxy
 * hangs up. */
#pragma once

#include <stdint.h>

#define CRASH_MODULE "crash_handler.so"

/* Has the name of the proxy's socket, as user_socket.h makes it. */
#define CRASH_SOCKET_VARIABLE "VOLLEY_CRASH_SOCKET"

enum {
    CRASH_HOLD_SECONDS = 10 /* after which the process dies, whatever the proxy does */
};

struct crash_record {
    uint64_t pthread;
    int32_t thread; /* as the kernel numbers it */
    int16_t signal;
    int16_t was_raised; /* by a process, and not by a fault */
};
