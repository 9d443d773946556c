/* from_children: what a proxy does with its children's messages, and with news of their links. */
#pragma once

#include "overlay/children.h"

/* Its callbacks take the proxy. */
extern const struct children_host from_children;
