#include "process/oom.h"

#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 8192
};

int64_t oom_parse_count(struct bytes text)
{
    while (text.len > 0) {
        struct bytes line = bytes_split(&text, '\n');
        uint32_t count;
        if (bytes_equal(bytes_split(&line, ' '), bytes_of("oom_kill")) &&
            bytes_to_number(line, UINT32_MAX, &count))
            return count;
    }
    return -1;
}

/* Where both versions are mounted, a controller that version 1 lists is not in version 2. */
struct bytes oom_parse_cgroup(struct bytes text, bool *is_v1)
{
    struct bytes unified = bytes_of("");
    *is_v1 = false;
    while (text.len > 0) {
        struct bytes line = bytes_split(&text, '\n');
        bytes_split(&line, ':');
        struct bytes controllers = bytes_split(&line, ':');
        if (controllers.len == 0)
            unified = line;
        while (controllers.len > 0) {
            *is_v1 = bytes_equal(bytes_split(&controllers, ','), bytes_of("memory"));
            if (*is_v1)
                return line;
        }
    }
    return unified;
}

/* Takes over PATH. TEXT is left empty if the file cannot be read. */
static void read_file(char *path, struct buffer *text)
{
    buffer_resize(text, 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return;
    for (ssize_t got; (got = read(fd, buffer_reserve(text, READ_SIZE), READ_SIZE)) > 0;)
        buffer_resize(text, text->len + (size_t)got);
    close(fd);
}

/* A cgroup without the memory controller is counted by an ancestor, and a container may see its
 * own cgroup at the top of the mount. So the nearest count on the way up is ours. */
static int64_t count_in_cgroup(const char *root, struct bytes cgroup, bool is_v1)
{
    const char *mount = is_v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    const char *file = is_v1 ? "memory.oom_control" : "memory.events";
    struct buffer text = {0};
    int64_t count = -1;
    for (size_t len = cgroup.len + 1; count < 0 && len-- > 0;) {
        if (len < cgroup.len && cgroup.data[len] != '/')
            continue;
        read_file(text_format("%s%s%.*s/%s", root, mount, (int)len, cgroup.data, file), &text);
        count = oom_parse_count(buffer_bytes(&text));
    }
    buffer_free(&text);
    return count;
}

struct oom_counts oom_read(const char *root)
{
    struct oom_counts counts;
    struct buffer text = {0};
    read_file(text_format("%s/proc/self/cgroup", root), &text);
    bool is_v1;
    struct bytes cgroup = oom_parse_cgroup(buffer_bytes(&text), &is_v1);
    counts.cgroup = count_in_cgroup(root, cgroup, is_v1);
    read_file(text_format("%s/proc/vmstat", root), &text);
    counts.node = oom_parse_count(buffer_bytes(&text));
    buffer_free(&text);
    return counts;
}

static bool use_up_kill(int64_t *before, int64_t now)
{
    bool grew = *before >= 0 && now > *before;
    *before += grew;
    return grew;
}

enum oom_evidence oom_explain(struct oom_counts *before, struct oom_counts now)
{
    bool on_node = use_up_kill(&before->node, now.node);
    if (use_up_kill(&before->cgroup, now.cgroup))
        return OOM_IN_CGROUP;
    if (!on_node)
        return OOM_NONE;
    return before->cgroup >= 0 && now.cgroup >= 0 ? OOM_ELSEWHERE : OOM_ON_NODE;
}
