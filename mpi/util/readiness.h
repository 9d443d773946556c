/* readiness: a wait for one descriptor, which a program's signals neither cut short nor prolong. */
#pragma once

#include <poll.h>
#include <stdbool.h>

/* EVENTS are those of poll. False if the time has passed. */
bool readiness_await(int fd, short events, int milliseconds);
