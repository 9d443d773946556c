/* foreign: a callback from a binding for another language, which wants arguments of its own. */
#pragma once

/* Starts zeroed. What FUNCTION and STATE are is known to whoever calls it. */
struct foreign {
    void (*function)(void);
    void *state;
    void (*release)(void *state); /* may be NULL */
};

static inline void foreign_release(const struct foreign *foreign)
{
    if (foreign->release)
        foreign->release(foreign->state);
}
