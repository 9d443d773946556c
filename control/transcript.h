/* transcript: copies of messages, kept in order for somebody who cannot be sent them yet. */
#pragma once

#include "control/message.h"

/* Starts zeroed. */
struct transcript {
    struct transcript_entry *entries;
    size_t count;
};

void transcript_add(struct transcript *transcript, const struct message *message);

/* The message borrows from TRANSCRIPT. */
struct message transcript_at(const struct transcript *transcript, size_t index);

/* Drops the messages about JOB, and the job itself. */
void transcript_drop_job(struct transcript *transcript, uint32_t job);

/* Leaves it empty. */
void transcript_free(struct transcript *transcript);
