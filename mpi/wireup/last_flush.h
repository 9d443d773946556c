/* last_flush: writes out what the program's streams hold, before an abort. */
#pragma once

/* Returns within a few seconds, even if another thread has a stream locked or nobody reads one. */
void last_flush(void);
