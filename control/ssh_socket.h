/* ssh_socket: whether the other machine still acknowledges what ssh sends to it. That tells a peer
 * which is stopped from one that is cut off. The socket is not ours, so /proc is asked. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For the ssh client that we run. False if it has no TCP connection of its own. */
bool ssh_socket_of_client_answers(pid_t client);

/* For the login that we run under, which SSH_CONNECTION describes. */
bool ssh_socket_of_login_answers(void);
