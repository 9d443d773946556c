#include "control/transcript.h"

#include "base/memory.h"

#include <stdlib.h>

struct transcript_entry {
    enum message_type type;
    struct buffer body;
};

void transcript_add(struct transcript *transcript, const struct message *message)
{
    transcript->entries =
        memory_grow(transcript->entries, transcript->count, sizeof *transcript->entries);
    struct transcript_entry *entry = &transcript->entries[transcript->count++];
    *entry = (struct transcript_entry){.type = message->type};
    struct bytes payload = message_encode(message, &entry->body);
    buffer_append(&entry->body, payload);
}

struct message transcript_at(const struct transcript *transcript, size_t index)
{
    const struct transcript_entry *entry = &transcript->entries[index];
    struct message message;
    struct error impossible;
    message_decode(entry->type, buffer_bytes(&entry->body), &message, &impossible);
    return message;
}

void transcript_drop_job(struct transcript *transcript, uint32_t job)
{
    size_t kept = 0;
    for (size_t i = 0; i < transcript->count; i++) {
        struct message message = transcript_at(transcript, i);
        if ((message.type == MESSAGE_JOB ? job_spec_packed_id(message.job) : message.proc.job) ==
            job)
            buffer_free(&transcript->entries[i].body);
        else
            transcript->entries[kept++] = transcript->entries[i];
    }
    transcript->count = kept;
}

void transcript_free(struct transcript *transcript)
{
    for (size_t i = 0; i < transcript->count; i++)
        buffer_free(&transcript->entries[i].body);
    free(transcript->entries);
    *transcript = (struct transcript){0};
}
