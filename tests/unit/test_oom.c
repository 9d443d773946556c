#include "process/oom.h"
#include "tests/unit/check.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

static void write_file(const char *root, const char *name, const char *text)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *place UNUSED)
{
    return remove(path);
}

TEST(the_nearest_cgroup_with_a_count_is_read_in_either_version)
{
    char root[] = "/tmp/volley-oom-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_true(oom_read(root).cgroup == -1 && oom_read(root).node == -1);

    write_file(root, "proc/vmstat", "pgfault 77\noom_kill 9\n");
    write_file(root, "proc/self/cgroup", "0::/job/step/task\n");
    write_file(root, "sys/fs/cgroup/job/memory.events", "oom 1\noom_kill 5\n");
    write_file(root, "sys/fs/cgroup/job/step/memory.events", "oom 1\noom_kill 2\n");
    assert_int_equal(oom_read(root).node, 9);
    assert_int_equal(oom_read(root).cgroup, 2);

    write_file(root, "proc/self/cgroup", "0::/job\n4:cpu,memory:/docker/x\n3:pids:/\n");
    write_file(root, "sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n");
    assert_int_equal(oom_read(root).cgroup, 3);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(the_least_limit_on_the_way_up_is_ours_in_either_version)
{
    char root[] = "/tmp/volley-oom-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_true(oom_cgroup_limit(root) == UINT64_MAX);

    write_file(root, "proc/self/cgroup", "0::/job/step/task\n");
    write_file(root, "sys/fs/cgroup/job/memory.max", "8589934592\n");
    write_file(root, "sys/fs/cgroup/job/step/memory.max", "17179869184\n");
    write_file(root, "sys/fs/cgroup/job/step/task/memory.max", "max\n");
    assert_int_equal(oom_cgroup_limit(root), 8589934592);

    write_file(root, "proc/self/cgroup", "4:cpu,memory:/docker/x\n");
    write_file(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
    assert_int_equal(oom_cgroup_limit(root), 1048576);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(a_kill_explains_one_death)
{
    struct oom_counts before = {2, 9};
    assert_int_equal(oom_explain(&before, (struct oom_counts){2, 9}), OOM_NONE);
    assert_int_equal(oom_explain(&before, (struct oom_counts){3, 10}), OOM_IN_CGROUP);
    assert_int_equal(oom_explain(&before, (struct oom_counts){3, 10}), OOM_NONE);
    assert_int_equal(oom_explain(&before, (struct oom_counts){3, 11}), OOM_ELSEWHERE);
}

TEST(a_count_that_was_not_known_before_is_no_evidence)
{
    struct oom_counts before = {-1, 9};
    assert_int_equal(oom_explain(&before, (struct oom_counts){4, 9}), OOM_NONE);
    assert_int_equal(oom_explain(&before, (struct oom_counts){-1, 10}), OOM_ON_NODE);
}
