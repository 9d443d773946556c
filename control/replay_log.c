#include "control/replay_log.h"

#include "base/memory.h"

#include <stdlib.h>

struct replay_log_entry {
    enum message_type type;
    struct buffer body;
};

void replay_log_add(struct replay_log *replay_log, const struct message *message)
{
    replay_log->entries =
        memory_grow(replay_log->entries, replay_log->count, sizeof *replay_log->entries);
    struct replay_log_entry *entry = &replay_log->entries[replay_log->count++];
    *entry = (struct replay_log_entry){.type = message->type};
    struct bytes payload = message_encode(message, &entry->body);
    buffer_append(&entry->body, payload);
}

struct message replay_log_at(const struct replay_log *replay_log, size_t index)
{
    const struct replay_log_entry *entry = &replay_log->entries[index];
    struct message message;
    struct error impossible;
    message_decode(entry->type, buffer_bytes(&entry->body), &message, &impossible);
    return message;
}

void replay_log_drop_job(struct replay_log *replay_log, uint32_t job)
{
    size_t kept = 0;
    for (size_t i = 0; i < replay_log->count; i++) {
        struct message message = replay_log_at(replay_log, i);
        if ((message.type == MESSAGE_JOB ? job_spec_packed_id(message.job) : message.proc.job) ==
            job)
            buffer_free(&replay_log->entries[i].body);
        else
            replay_log->entries[kept++] = replay_log->entries[i];
    }
    replay_log->count = kept;
}

void replay_log_free(struct replay_log *replay_log)
{
    for (size_t i = 0; i < replay_log->count; i++)
        buffer_free(&replay_log->entries[i].body);
    free(replay_log->entries);
    *replay_log = (struct replay_log){0};
}
