#include "mpiexec/stdio/labels.h"

#include <string.h>

void labels_add(struct open_line *line, struct proc proc, enum stdio_stream stream,
                struct bytes label, struct bytes data, struct buffer *out)
{
    if (line->is_open && !(proc_equal(line->proc, proc) && line->stream == stream)) {
        buffer_append_char(out, '\n');
        line->is_open = false;
    }
    while (data.len > 0) {
        const char *newline = memchr(data.data, '\n', data.len);
        struct bytes piece = {data.data, newline ? (size_t)(newline + 1 - data.data) : data.len};
        if (!line->is_open)
            buffer_append(out, label);
        buffer_append(out, piece);
        data = bytes_after(data, piece.len);
        *line = (struct open_line){!newline, proc, stream};
    }
}
