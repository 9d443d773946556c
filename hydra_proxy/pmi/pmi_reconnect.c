#include "hydra_proxy/pmi/pmi_reconnect.h"

#include "base/text.h"
#include "control/trace.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/extensions.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

bool pmi_reconnect_is_request(struct bytes first)
{
    return bytes_start_with(first, "cmd=" RECONNECT_REQUEST " ");
}

bool pmi_reconnect_read(const struct job_table *job_table, struct bytes request, struct proc *proc)
{
    const struct job_spec *spec = job_table_job(job_table, 0);
    struct pmi_command command = {0};
    struct error ignored;
    size_t used;
    pmi_decode(&(struct pmi_decoder){0}, request, &command, &used, &ignored);
    const char *namespace = pmi_command_get(&command, "namespace");
    bool is_valid = spec && namespace && job_of_namespace(spec, namespace, &proc->job) &&
                    text_to_number(pmi_command_get(&command, "rank"), UINT32_MAX, &proc->rank);
    pmi_command_free(&command);
    struct bytes name = bytes_split(&request, ' ');
    trace(TRACE_PMI, is_valid ? proc : NULL, "request %s", text_excerpt(name).text);
    return is_valid;
}

void pmi_reconnect_accept(struct pmi_service *service, struct proc proc, int client_fd)
{
    static const char reply[] = "cmd=" RECONNECT_REPLY "\n";
    int fd = pmi_service_can_reconnect(service, proc) ? fcntl(client_fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        return;
    trace(TRACE_PMI, &proc, "reply cmd=" RECONNECT_REPLY);
    send(fd, reply, strlen(reply), MSG_NOSIGNAL);
    pmi_service_reconnect(service, proc, fd);
}
