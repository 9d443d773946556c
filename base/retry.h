/* retry: repeats a system call that a signal has interrupted. Only glibc has a macro for it. */
#pragma once

#include <errno.h>

#define RETRY_ON_EINTR(call)                                                                       \
    ({                                                                                             \
        __typeof__(call) retried_result;                                                           \
        do                                                                                         \
            retried_result = (call);                                                               \
        while (retried_result == -1 && errno == EINTR);                                            \
        retried_result;                                                                            \
    })
