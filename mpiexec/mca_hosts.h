/* mca_hosts: the MCA parameters that name hosts, or say how to reach them. As in Open MPI, an
 * allocation goes before those that are not on the command line. */
#pragma once

#include "mpiexec/mca.h"

mca_action mca_default_hostfile, mca_default_hosts, mca_choose_allocation, mca_require_allocation;
mca_action mca_choose_mapper;
mca_action mca_choose_launcher, mca_remote_shell, mca_remote_shell_args, mca_no_tree;

/* Makes the remote shell the launcher's command, if it is needed. All options have been read. */
void mca_settle_remote_shell(struct request *request);
