/* replay_log: copies of messages, kept in order until they can be sent. */
#pragma once

#include "control/message.h"

/* Starts zeroed. */
struct replay_log {
    struct replay_log_entry *entries;
    size_t count;
};

void replay_log_add(struct replay_log *replay_log, const struct message *message);

/* The message borrows from REPLAY_LOG. */
struct message replay_log_at(const struct replay_log *replay_log, size_t index);

/* Drops the messages about JOB, and the job itself. */
void replay_log_drop_job(struct replay_log *replay_log, uint32_t job);

/* Leaves it empty. */
void replay_log_free(struct replay_log *replay_log);
