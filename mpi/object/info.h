/* info: ordered pairs of a key and a value. These functions take objects_lock themselves. */
#pragma once

#include "mpi/object/object.h"

struct info;

struct info *info_create(void);

/* Programs read pairs into buffers of the ABI's sizes, so one that is longer is left out. */
void info_set(struct info *info, const char *key, const char *value);
void info_set_number(struct info *info, const char *key, long number);

/* A copy for the caller to free, or NULL. INFO may be NULL. */
char *info_get(struct info *info, const char *key);

/* Stores TEXT as MPI_Info_get_string does: *LENGTH is the room, and then what all of it needs. */
void string_report(const char *text, char *buffer, int *length);

/* Makes MPI_INFO_ENV. FILL is called before each use of it, also from within FILL itself. */
void info_predefine_environment(void (*fill)(struct info *info));
