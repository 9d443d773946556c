#include "hydra_proxy/inspect/backtrace.h"

#include "base/text.h"

#include <string.h>
#include <sys/param.h>

#define ARROW " > "
#define GAP "..."

enum {
    FRAMES_MAX = 256,
    NAME_LENGTH_MAX = 50,
};

static struct bytes after_word(struct bytes line)
{
    bytes_split(&line, ' ');
    while (bytes_start_with(line, " "))
        line = bytes_after(line, 1);
    return line;
}

/* gdb prints "#1  0x5612 in solve (n=3) at a.c:7", and eu-stack "#1  0x5612 solve". */
static struct bytes function_in(struct bytes line)
{
    line = after_word(line);
    if (bytes_start_with(line, "0x"))
        line = after_word(line);
    if (bytes_start_with(line, "in "))
        line = after_word(line);
    /* C++ names may begin with "(anonymous namespace)". */
    size_t length = MIN(line.len, 1);
    while (length < MIN(line.len, NAME_LENGTH_MAX) && line.data[length] != '(' &&
           line.data[length] != '@')
        length++;
    while (length > 0 && line.data[length - 1] == ' ')
        length--;
    struct bytes name = length ? (struct bytes){line.data, length} : bytes_of("??");
    /* Open MPI's MPI_Finalize jumps there, and so has no frame. */
    if (bytes_equal(name, bytes_of("ompi_mpi_finalize")))
        return bytes_of("MPI_Finalize");
    /* So does each call under --profile. */
    if (bytes_start_with(name, "counted_MPI_"))
        return bytes_after(name, strlen("counted_"));
    return bytes_start_with(name, "PMPI_") ? bytes_after(name, 1) : name;
}

/* Innermost first. Recursion counts once, since its depth would tell ranks apart for nothing. */
static size_t read_frames(struct bytes output, struct bytes *frames)
{
    size_t count = 0;
    while (output.len > 0 && count < FRAMES_MAX) {
        struct bytes line = bytes_split(&output, '\n');
        if (count > 0 && bytes_start_with(line, "#0 "))
            break;
        if (!bytes_start_with(line, "#"))
            continue;
        struct bytes name = function_in(line);
        if (bytes_start_with(name, "MPI_"))
            count = 0;
        if (count == 0 || !bytes_equal(name, frames[count - 1]))
            frames[count++] = name;
        if (bytes_equal(name, bytes_of("main")))
            break;
    }
    return count;
}

/* Without symbols there is no main, but the C library's frames still show where it is. */
static size_t count_inside_start(const struct bytes *frames, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (bytes_start_with(frames[i], "__libc_start"))
            return i;
    }
    return count;
}

bool backtrace_summarise(struct bytes output, struct buffer *out)
{
    struct bytes frames[FRAMES_MAX] = {0};
    size_t count = read_frames(output, frames);
    if (count == 0)
        return false;
    size_t outermost = count_inside_start(frames, count) - 1;
    size_t length = frames[outermost].len + strlen(ARROW GAP);
    size_t shown = 0;
    while (shown < outermost &&
           (length += strlen(ARROW) + frames[shown].len) <= BACKTRACE_LENGTH_MAX)
        shown++;
    buffer_printf(out, "%s%s", text_excerpt(frames[outermost]).text,
                  shown < outermost ? ARROW GAP : "");
    while (shown-- > 0)
        buffer_printf(out, ARROW "%s", text_excerpt(frames[shown]).text);
    return true;
}
