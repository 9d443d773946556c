/* interruptions: a fast timer, as a profiler has, whose signal makes system calls fail with EINTR.
 */
#pragma once

void interruptions_start(void);
void interruptions_stop(void);
