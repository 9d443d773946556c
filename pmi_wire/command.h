/* command: one PMI request or reply as an ordered list of key=value fields, in a buffer that
 * grows. Keys may repeat. No key or value holds a NUL. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed. */
struct pmi_command {
    struct buffer fields; /* key NUL value NUL ... */
};

struct pmi_field {
    const char *key;
    const char *value;
};

void pmi_command_add(struct pmi_command *command, struct bytes key, struct bytes value);
void pmi_command_add_text(struct pmi_command *command, const char *key, const char *value);
void pmi_command_add_number(struct pmi_command *command, const char *key, long value);

/* Appends SEPARATOR and MORE to the last value. */
void pmi_command_extend(struct pmi_command *command, char separator, struct bytes more);

/* The first value of KEY, or NULL. */
const char *pmi_command_get(const struct pmi_command *command, const char *key);

/* Steps FIELD, which starts zeroed, through the command. False after the last one. */
bool pmi_command_next(const struct pmi_command *command, struct pmi_field *field);

/* Appends the fields, but of a value that may be secret only its size. */
void pmi_command_describe(const struct pmi_command *command, struct buffer *out);

void pmi_command_clear(struct pmi_command *command);
void pmi_command_free(struct pmi_command *command);

/* Whether KEY is STEM followed by a number, such as "argv3". */
bool pmi_key_is_numbered(struct bytes key, const char *stem);
