/* dependencies: tells when the loader has opened all the libraries that an object names. It may
 * say no though it has, as after a dlclose. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The loader has, or is about to have, a library that answers to NAME. */
void dependencies_note(const char *name);
void dependencies_forget_all(void);

bool dependencies_are_loaded(const struct link_map *object);
