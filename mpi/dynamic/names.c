/* Published names. The launcher keeps them, for all of its jobs. */
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/extensions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SERVICE_NAME_MAX = 4096
};

static int check_service(const char *service_name, int class)
{
    int code = check_started();
    if (code)
        return code;
    if (!*service_name || strlen(service_name) > SERVICE_NAME_MAX)
        return fail(class, "service_name must have 1 to %d characters", SERVICE_NAME_MAX);
    return MPI_SUCCESS;
}

int mpi_publish_name(const char *service_name, struct info *info UNUSED, const char *port_name)
{
    int code = check_service(service_name, MPI_ERR_SERVICE);
    if (code)
        return code;
    if (!*port_name || strlen(port_name) >= (size_t)MPI_MAX_PORT_NAME)
        return fail(MPI_ERR_PORT, "port_name must have 1 to %d characters", MPI_MAX_PORT_NAME - 1);
    char *service = pmi_escape(service_name);
    char *port = pmi_escape(port_name);
    struct error err;
    if (wireup_publish(service, port, &err) < 0)
        code = fail(MPI_ERR_SERVICE, "cannot publish \"%s\", which may be taken: %s",
                    text_excerpt(bytes_of(service_name)).text, err.text);
    free(port);
    free(service);
    return code;
}

/* A failure is of CLASS. */
static int look_up(const char *service_name, int class, char *port_name)
{
    int code = check_service(service_name, class);
    if (code)
        return code;
    char *service = pmi_escape(service_name);
    struct error err;
    char *word = wireup_lookup(service, &err);
    free(service);
    if (!word)
        return fail(class, "\"%s\" is not published: %s", text_excerpt(bytes_of(service_name)).text,
                    err.text);
    char *port = pmi_unescape(bytes_of(word));
    if (snprintf(port_name, MPI_MAX_PORT_NAME, "%s", port) >= MPI_MAX_PORT_NAME)
        code = fail(class, "the port that is published is longer than MPI_MAX_PORT_NAME");
    free(port);
    free(word);
    return code;
}

int mpi_lookup_name(const char *service_name, struct info *info UNUSED, char *port_name)
{
    return look_up(service_name, MPI_ERR_NAME, port_name);
}

int mpi_unpublish_name(const char *service_name, struct info *info UNUSED, const char *port_name)
{
    char published[MPI_MAX_PORT_NAME];
    int code = look_up(service_name, MPI_ERR_SERVICE, published);
    if (code)
        return code;
    if (!text_equal(published, port_name))
        return fail(MPI_ERR_SERVICE, "service_name is published with another port");
    char *service = pmi_escape(service_name);
    struct error err;
    if (wireup_unpublish(service, &err) < 0)
        code = fail(MPI_ERR_SERVICE, "%s", err.text);
    free(service);
    return code;
}
