/* detect_launcher: tells from the environment which launcher started this process. A launcher that
 * runs inside another's job passes the outer one's variables on, so not all of them can be
 * believed. */
#pragma once

#include "mpi/wireup/launcher.h"

/* NULL if there is one that we cannot talk to. */
const struct launcher *choose_launcher(struct error *err);
