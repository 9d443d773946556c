/* name_service: what ranks publish for each other to look up. All jobs of the run share it. */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "control/message.h"

/* Starts zeroed, but for the first two. */
struct name_service {
    void (*answer)(void *arg, struct proc proc, uint32_t call, bool ok, struct bytes value);
    void *arg;
    struct table by_service;
    struct list all;
};

/* Answers at once, but for a lookup that waits. NOW is in seconds, on any one clock. */
void name_service_serve(struct name_service *names, struct proc proc,
                        const struct name_request *request, double now);
void name_service_free(struct name_service *names);
