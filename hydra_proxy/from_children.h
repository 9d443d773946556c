/* from_children: what a proxy does with its children's messages, and when it loses a child. */
#pragma once

#include "overlay/children.h"

/* Its callbacks take the proxy. */
extern const struct children_host from_children;
