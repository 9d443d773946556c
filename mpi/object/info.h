/* info: ordered pairs of a key and a value. These functions take objects_lock themselves. */
#pragma once

#include "mpi/object/object.h"

struct info;

struct info *info_create(void);
void info_set(struct info *info, const char *key, const char *value);
void info_set_number(struct info *info, const char *key, long number);

/* A copy for the caller to free, or NULL. INFO may be NULL. */
char *info_get(struct info *info, const char *key);

/* Stores TEXT as MPI_Info_get_string does: *LENGTH is the room, and then what all of it needs. */
void string_report(const char *text, char *buffer, int *length);

/* Sets the keys of MPI_INFO_ENV that are known at any time, so that MPI_Info_create_env always
 * gives the same. With no ARGV, they have the process's own command line. */
void info_describe_start(struct info *info, int argc, char *const *argv);

/* Sets the others, while the world model is open. */
void info_describe_job(struct info *info);
