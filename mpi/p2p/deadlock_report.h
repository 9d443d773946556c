/* deadlock_report: a rank's part in detecting a deadlock. It tells our own mpiexec what a thread
 * has long been waiting for, and for how long nothing but another rank could have ended that wait.
 * mpiexec/diagnosis/ decides from the reports of all ranks. Only threads that already sleep in
 * their wait come here. pmi_wire/wait_record.h has the record. */
#pragma once

#include "mpi/p2p/vci.h"

/* What a wait is for. Either may be NULL. */
struct awaited {
    const struct comm *comm;
    const struct transfer *transfer;
};

/* This thread goes to sleep for the first time in a wait. */
void deadlock_report_begin(void);

/* Call before each sleep, under VCI's lock. Returns whether it let go of that for a while. */
bool deadlock_report_continue(struct vci *vci, struct awaited awaited);

/* Something has moved. */
void deadlock_report_break(void);

/* A progress thread says that it does nothing until others give it work, and later that this is
 * over. Its waits are not reported. */
void deadlock_report_set_idle(bool is_idle);
