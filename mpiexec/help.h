/* help: the option table as text for people. */
#pragma once

#include <stdio.h>

void help_write_usage(FILE *out);
void help_write_version(FILE *out);
void help_write_info(FILE *out);

/* The body of the manual page's OPTIONS section. */
void help_write_manual(FILE *out);
