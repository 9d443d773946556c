/* Takes the place of munge_credential.c in a build without munge. */
#include "config.h"
#include "control/crypto/munge_credential.h"

char *credential_wrap(struct bytes payload UNUSED, int seconds_valid UNUSED)
{
    return NULL;
}

/* mpiexec's node has another build than this one. */
int credential_unwrap(const char *credential UNUSED, struct buffer *payload UNUSED,
                      struct error *err)
{
    return error_set(err, WITHOUT_MUNGE ", or use --no-munge");
}
