/* signals: signals as events on the loop, and the set that a caller asked us to ignore. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Blocks NUMBERS and SIGCHLD, and returns a descriptor to read them from with signals_next.
 * Those that the caller ignored stay ignored. Also blocks the signals that would kill or stop us
 * for a failed read or write, so that the call returns an error instead. */
int signals_open(const int *numbers, size_t count, struct error *err);

/* Carries the number of a signal that our guard got. Unlike that one, it is queued. */
#define SIGNAL_FROM_GUARD SIGRTMIN

/* Tells CHILD, whose guard we are, that we have got the signal NUMBER. */
void signals_relay(pid_t child, int number);

struct arrived_signal {
    int number; /* 0 if none has */
    bool at_guard;
    bool from_terminal; /* so the rest of our process group has it too */
};

struct arrived_signal signals_next(int fd);

/* Takes the default action of a blocked signal. Returns if that stops us and we are continued. */
void signals_act_by_default(int number);

/* Dies of SIGINT if that is NUMBER. A shell leaves a loop or a script only if its child did. */
void signals_die_if_interrupt(int number);

/* The exit status that a shell would give for WAIT_STATUS. */
int signals_shell_status(int wait_status);

/* Bit N stands for signal N. Real-time signals and SIGCHLD are left out. */
uint32_t signals_ignored(void);
void signals_ignore_exactly(uint32_t set);

/* Such as "SIGSEGV". */
struct signal_name {
    char text[24];
};

struct signal_name signals_name(int number);
