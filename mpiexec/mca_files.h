/* mca_files: finds and reads Open MPI's files of parameters. */
#pragma once

#include "base/strings.h"

/* Appends those of the site and of the user that exist, in rising rank. The site's are those of
 * the Open MPI that is in PATH, whose mpirun would have read them. */
void mca_files_list_standing(struct strings *paths);

/* Appends the variables that the file sets, as NAME=VALUE. A line is "name = value", or has -x and
 * --mca options. */
int mca_files_read(const char *path, struct strings *entries, struct error *err);
