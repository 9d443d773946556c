#include "process/oom.h"

#include "base/text.h"
#include "process/procfs.h"

#include <stdlib.h>
#include <string.h>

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

/* Reads one file of our memory cgroup, and then that of each ancestor. */
struct cgroup_walk {
    const char *root;
    struct buffer membership;
    struct bytes cgroup;
    bool is_v1;
    bool is_done;
    struct buffer text; /* of the file that was read last */
};

static struct cgroup_walk walk_begin(const char *root)
{
    struct cgroup_walk walk = {.root = root,
                               .membership = procfs_read("%s/proc/self/cgroup", root)};
    walk.cgroup = oom_parse_cgroup(buffer_bytes(&walk.membership), &walk.is_v1);
    return walk;
}

static bool walk_read(struct cgroup_walk *walk, const char *v1_file, const char *v2_file)
{
    if (walk->is_done)
        return false;
    struct bytes *cgroup = &walk->cgroup;
    const char *mount = walk->is_v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    buffer_free(&walk->text);
    walk->text = procfs_read("%s%s%.*s/%s", walk->root, mount, (int)cgroup->len, cgroup->data,
                             walk->is_v1 ? v1_file : v2_file);
    const char *slash = cgroup->len > 0 ? memrchr(cgroup->data, '/', cgroup->len) : NULL;
    walk->is_done = !slash;
    cgroup->len = slash ? (size_t)(slash - cgroup->data) : 0;
    return true;
}

static void walk_end(struct cgroup_walk *walk)
{
    buffer_free(&walk->membership);
    buffer_free(&walk->text);
}

/* A cgroup without the memory controller is counted by an ancestor, and a container may see its
 * own cgroup at the top of the mount. So the nearest count on the way up is ours. */
struct oom_counts oom_read(const char *root)
{
    struct oom_counts counts = {.cgroup = -1};
    struct cgroup_walk walk = walk_begin(root);
    while (counts.cgroup < 0 && walk_read(&walk, "memory.oom_control", "memory.events"))
        counts.cgroup = oom_parse_count(buffer_bytes(&walk.text));
    walk_end(&walk);
    struct buffer vmstat = procfs_read("%s/proc/vmstat", root);
    counts.node = oom_parse_count(buffer_bytes(&vmstat));
    buffer_free(&vmstat);
    return counts;
}

/* Where there is no limit, version 2 has "max". */
uint64_t oom_cgroup_limit(const char *root)
{
    uint64_t least = UINT64_MAX;
    struct cgroup_walk walk = walk_begin(root);
    while (walk_read(&walk, "memory.limit_in_bytes", "memory.max")) {
        uint64_t limit = strtoull(buffer_text(&walk.text), NULL, 10);
        if (limit > 0 && limit < least)
            least = limit;
    }
    walk_end(&walk);
    return least;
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
