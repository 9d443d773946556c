#include "process/descendants.h"
#include "process/procfs.h"
#include "tests/unit/check.h"

#include <unistd.h>

TEST(a_field_is_found_only_at_the_start_of_a_line_and_ends_with_it)
{
    struct buffer file = {0};
    buffer_printf(&file, "nonvoluntary:\t7\nName:\t\nvoluntary: \t 12\nSigCgt:\t00ff");
    assert_true(bytes_equal(procfs_field(&file, "voluntary:"), bytes_of("12")));
    assert_int_equal(procfs_field(&file, "Name:").len, 0);
    assert_int_equal(procfs_number(&file, "SigCgt:", 16), 255);
    assert_int_equal(procfs_number(&file, "Threads:", 10), 0);
    buffer_free(&file);
}

TEST(a_process_that_is_there_is_told_from_one_that_is_not)
{
    struct buffer file = procfs_read("/proc/%d/status", getpid());
    assert_int_equal(procfs_number(&file, "PPid:", 10), getppid());
    buffer_free(&file);
    struct process_status status;
    assert_true(descendants_read_status(getpid(), &status));
    assert_false(status.is_stopped);
    assert_int_equal(descendants_dying_status(getpid()), DESCENDANTS_NOT_DYING);

    assert_int_equal(procfs_read("/proc/0/status").len, 0);
    assert_false(descendants_read_status(0, &status));
    assert_int_equal(descendants_dying_status(0), 0);
}
