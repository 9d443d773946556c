/* The munge half of the crypto module. See crypto.h. */
#pragma once

#include "base/buffer.h"

char *credential_wrap(struct bytes payload, int seconds_valid);
int credential_unwrap(const char *credential, struct buffer *payload, struct error *err);
