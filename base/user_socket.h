/* user_socket: Unix sockets between one user's processes. Their names are abstract, so there is no
 * file to leave behind. Anybody can bind or call such a name, so both ends ask the kernel who the
 * other is. The descriptors close on exec, and a failure gives -1 with errno set. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* PREFIX, our user's id, our own id and random digits, with a dash after each id. Nobody can take
 * that name first. The caller frees it. */
char *user_socket_name(const char *prefix);

/* Neither of these sockets blocks. Another user's call is hung up on, and gives EACCES. */
int user_socket_listen(const char *name);
int user_socket_accept(int listener, pid_t *peer);

/* Another user's listener gives EACCES. */
int user_socket_connect(const char *name, bool blocks, pid_t *peer);
