/* kvs: one node's copy of one job's key-value store. It knows which puts were made here and
 * who has yet to be sent them. */
#pragma once

#include "base/pack.h"

struct kvs;

struct kvs *kvs_create(void);
void kvs_destroy(struct kvs *kvs);

/* The result is valid until KEY is next stored. NULL if there is none. */
const char *kvs_get(const struct kvs *kvs, const char *key);

/* Stores a value that other nodes have yet to see. */
void kvs_put(struct kvs *kvs, const char *key, const char *value);

/* Stores a value that came from elsewhere, unless a put made here has yet to be exported. */
void kvs_learn(struct kvs *kvs, const char *key, const char *value);

/* Appends the puts that have not been sent to RECIPIENTS. That is any bytes that identify a set of
 * ranks; empty for the whole job. */
void kvs_export(struct kvs *kvs, struct bytes recipients, struct buffer *out);

/* Learns what kvs_export wrote. False if that is malformed. */
bool kvs_import(struct kvs *kvs, struct bytes exported);
