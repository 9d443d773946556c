/* object_name: the names that users give to communicators, datatypes and windows. */
#pragma once

/* Replaces *SLOT, which is NULL or allocated. Trailing spaces are not significant. */
void object_name_set(char **slot, const char *name);

/* Copies NAME, or "" for NULL, to the user's buffer, and returns its length. */
int object_name_report(const char *name, char *buffer);
