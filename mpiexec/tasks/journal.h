/* journal: the record of the tasks that have ended, from which --resume learns what is left to do.
 * Users keep these files, so every version must stay readable. docs/pools.md has the format.
 *
 * A task is known by its words and not by its line, so its file may be edited. A record is appended
 * in one write and ends in the status, so one that is cut short never looks like a success. */
#pragma once

#include "base/table.h"
#include "mpiexec/tasks/task_list.h"

#include <time.h>

struct journal_record {
    const struct listed_task *task;
    const char *log;
    const char *hosts; /* empty if it never got any */
    time_t began;
    double seconds;
    int status;
};

/* Starts zeroed. */
struct journal {
    char *path;
    int fd; /* 0 unless it is open */
    struct table succeeded;
    bool has_header;
    bool ends_mid_line;
    bool needs_sync;
};

/* Opens or creates PATH, and keeps others from doing so. It needs closing after a failure too. */
int journal_open(struct journal *journal, const char *path, struct error *err);
void journal_close(struct journal *journal);

/* Learns which tasks have succeeded, from the file or from its TEXT. */
int journal_read(struct journal *journal, struct error *err);
int journal_parse(struct journal *journal, struct bytes text, struct error *err);
bool journal_has_success(const struct journal *journal, const struct listed_task *task);

/* Makes the file ready for records. It is emptied, unless it has been read. */
int journal_begin(struct journal *journal, struct error *err);
int journal_add(struct journal *journal, const struct journal_record *record, struct error *err);

/* Until this, new records survive our death but not that of the machine. */
int journal_sync(struct journal *journal, struct error *err);
