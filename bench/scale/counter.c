/* counter: counts the messages and bytes of a real mpiexec or proxy. The linker puts it between the
 * channels and the frame codec. At the end, each process writes a JSON file into the directory
 * that COUNTS_DIRECTORY names. */
#include "base/loop.h"
#include "base/text.h"
#include "control/frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct count {
    size_t messages;
    size_t bytes;
};

static struct count sent[MESSAGE_TYPE_COUNT];
static struct count received[MESSAGE_TYPE_COUNT];
static double began;

/* The names on the right are the linker's. */
__typeof__(frames_encode) real_encode __asm__("__real_frames_encode");
__typeof__(frames_encode) counted_encode __asm__("__wrap_frames_encode");
__typeof__(frames_decode) real_decode __asm__("__real_frames_decode");
__typeof__(frames_decode) counted_decode __asm__("__wrap_frames_decode");

static void write_counts(FILE *out, const char *direction, const struct count *counts)
{
    fprintf(out, ", \"%s\": {", direction);
    for (enum message_type type = 0; type < MESSAGE_TYPE_COUNT; type++)
        fprintf(out, "%s\"%s\": {\"messages\": %zu, \"bytes\": %zu}", type ? ", " : "",
                message_name(type), counts[type].messages, counts[type].bytes);
    fprintf(out, "}");
}

/* Not ru_maxrss, which remembers the program that the process was before its exec. */
static long peak_kib(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    long kib = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        const char *value = text_after(line, "VmHWM:");
        if (value)
            kib = strtol(value, NULL, 10);
    }
    if (status)
        fclose(status);
    return kib;
}

static void write_file(const char *role)
{
    const char *directory = getenv("COUNTS_DIRECTORY");
    if (!directory)
        return;
    char *path = text_format("%s/%s.%d", directory, role, getpid());
    FILE *out = fopen(path, "we");
    free(path);
    if (!out)
        return;
    fprintf(out, "{\"seconds\": %f, \"peak_kib\": %ld", loop_now() - began, peak_kib());
    write_counts(out, "sent", sent);
    write_counts(out, "received", received);
    fprintf(out, "}\n");
    fclose(out);
}

static void count_frame(void *arg, struct bytes head, struct bytes tail)
{
    struct count *count = arg;
    count->bytes += head.len + tail.len;
}

void counted_encode(const struct message *message, frame_writer *write, void *arg)
{
    sent[message->type].messages++;
    real_encode(message, count_frame, &sent[message->type]);
    /* Not at its exit, since a proxy that is slow to exit after this is killed. */
    if (message->type == MESSAGE_DONE)
        write_file("proxy");
    real_encode(message, write, arg);
}

enum decode counted_decode(struct frame_decoder *decoder, struct bytes in, size_t *used,
                           struct message *message, struct error *err)
{
    enum decode result = real_decode(decoder, in, used, message, err);
    struct count *count = &received[result == DECODE_OK ? message->type : decoder->type];
    count->messages += result == DECODE_OK;
    count->bytes += *used;
    return result;
}

__attribute__((constructor)) static void begin(void)
{
    began = loop_now();
}

__attribute__((destructor)) static void end(void)
{
    if (sent[MESSAGE_SETUP].messages > 0 && received[MESSAGE_SETUP].messages == 0)
        write_file("mpiexec");
}
