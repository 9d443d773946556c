/* help: the option table as text for people. */
#pragma once

#include <stdio.h>

/* TOPIC has been checked by parse_help. Without one, the text fits on a screen. */
void help_write_usage(const char *topic, FILE *out);
void help_write_version(FILE *out);
void help_write_info(FILE *out);

/* For bash: a line for each spelling, with what the help calls its values. */
void help_write_spellings(FILE *out);

/* The body of the manual page's OPTIONS section. */
void help_write_manual(FILE *out);
