/* crash_preload: gives ranks the module that tells hydra_proxy/inspect/crashes.c of a crash. */
#pragma once

#include "hydra_proxy/ranks/command.h"

/* Where that cannot be done, the ranks run as well without. */
void crash_preload_prepare(struct command *command, struct node *node);
