#include "mpi/audit/refusal.h"

#include "mpi/audit/freestanding.h"
#include "pmi_wire/extensions.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <netinet/in.h>
#include <unistd.h>

static uint16_t proxy_port(void)
{
    uint16_t port = 0;
    for (const char *digit = initial_variable(RECONNECT_PORT_VARIABLE); *digit; digit++)
        port = (uint16_t)(port * 10 + *digit - '0');
    return port;
}

/* The proxy answers nothing, and has this process killed. */
static void tell_proxy(const char *text)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htobe16(proxy_port()),
                                  .sin_addr.s_addr = htobe32(INADDR_LOOPBACK)};
    long fd = system_call(SYS_socket, AF_INET, SOCK_STREAM, 0, 0);
    if (!address.sin_port || system_call(SYS_connect, fd, (long)&address, sizeof address, 0) < 0)
        return;
    char request[2 * REFUSAL_MAX];
    request[0] = '\0';
    string_append(request, sizeof request,
                  STRINGS("cmd=", REFUSAL_REQUEST,
                          " namespace=", initial_variable("PMIX_NAMESPACE"),
                          " rank=", initial_variable("PMIX_RANK"), "\n", text));
    system_call(SYS_write, fd, (long)request, (long)string_length(request), 0);
    system_call(SYS_read, fd, (long)request, 1, 0);
}

void refuse(const char *const *reason)
{
    char program[PATH_MAX];
    long length = system_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program,
                              sizeof program - 1);
    program[length < 0 ? 0 : length] = '\0';

    char text[REFUSAL_MAX];
    text[0] = '\0';
    string_append(text, sizeof text - 1,
                  STRINGS("--embedded-mpi cannot run ", string_basename(program), ": "));
    string_append(text, sizeof text - 1, reason);
    tell_proxy(text);

    string_append(text, sizeof text, STRINGS("\n"));
    system_call(SYS_write, STDERR_FILENO, (long)text, (long)string_length(text), 0);
    for (;;)
        system_call(SYS_exit_group, 1, 0, 0, 0);
}
