/* real: the libfabric under this layer, whose TCP provider moves the bytes. */
#pragma once

#include <rdma/fabric.h>
#include <stdbool.h>

/* Opens a fabric. The caller owns *INFO, which describes it. */
int real_open_fabric(struct fi_info **info, struct fid_fabric **fabric);
void real_free_info(struct fi_info *info);

/* Version 1.17 leaks with each connection. This hides a thread's memory from LeakSanitizer. */
void real_ignore_leaks(bool ignore);
