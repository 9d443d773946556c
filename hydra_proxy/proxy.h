/* proxy: one node's part in a job, from the parent's first message to the last word. It routes
 * messages between the parent, the child proxies and the modules that look after the ranks. */
#pragma once

/* Runs with the channel on stdin and stdout, until the node is clean. Returns the exit status,
 * which is 1 if the parent went away or broke the protocol. */
int proxy_run(void);
