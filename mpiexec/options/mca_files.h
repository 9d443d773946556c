/* mca_files: finds and reads Open MPI's files of parameters. */
#pragma once

#include "base/strings.h"

/* Where the Open MPI that is in PATH keeps its files, which its mpirun would have read. The caller
 * frees the result. It may be NULL, which the functions below accept as SITE. */
char *mca_files_site_directory(void);

/* The site's default hostfile if it names a host, or NULL. The caller frees it. */
char *mca_files_site_hostfile(const char *site);

/* Appends the parameter files of the site and of the user that exist, lowest priority first. */
void mca_files_list_defaults(const char *site, struct strings *paths);

/* Appends the variables that the file sets, as NAME=VALUE. A line is "name = value", or has -x and
 * --mca options. */
int mca_files_read(const char *path, struct strings *entries, struct error *err);
int mca_files_parse(struct bytes text, const char *path, struct strings *entries,
                    struct error *err);
