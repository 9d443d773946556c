/* from_parent: what a proxy does with its parent's messages, the first of which sets it up. */
#pragma once

/* The callback of the channel to the parent. ARG is the proxy. */
void from_parent_read(void *arg);
