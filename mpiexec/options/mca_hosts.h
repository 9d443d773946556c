/* mca_hosts: the MCA parameters that name hosts, or say how to reach them. As in Open MPI, an
 * allocation goes before those that are not on the command line. */
#pragma once

#include "mpiexec/options/mca.h"

mca_action mca_default_hostfile, mca_default_hosts, mca_choose_allocation, mca_require_allocation;
mca_action mca_choose_mapper;
mca_action mca_choose_launcher, mca_remote_shell, mca_remote_shell_args, mca_no_tree,
    mca_disable_qrsh, mca_srun_args, mca_ports;

/* Passes on the remote shell, or the options for srun, to the launcher that they are for. All
 * options have been read. */
int mca_settle_launcher(struct job_config *config, struct error *err);
