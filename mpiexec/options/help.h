/* help: the option table as text for people. */
#pragma once

#include <stdio.h>

void help_write_usage(FILE *out);
void help_write_version(FILE *out);
void help_write_info(FILE *out);

/* For bash: a line for each spelling, with what the help calls its values. */
void help_write_spellings(FILE *out);

/* The body of the manual page's OPTIONS section. */
void help_write_manual(FILE *out);
