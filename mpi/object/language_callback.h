/* language_callback: a callback from a binding for another language, which wants arguments of its
 * own. */
#pragma once

/* Starts zeroed. What FUNCTION and STATE are is known to whoever calls it. */
struct language_callback {
    void (*function)(void);
    void *state;
    void (*release)(void *state); /* may be NULL */
};

static inline void language_callback_release(const struct language_callback *foreign)
{
    if (foreign->release)
        foreign->release(foreign->state);
}
