#include "tests/mpi/usage.h"

#include "tests/mpi/case.h"

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>

long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

long heap_bytes(void)
{
#if __GLIBC_MINOR__ >= 33
    struct mallinfo2 heap = mallinfo2();
#elif defined(__GLIBC__)
    struct mallinfo heap = mallinfo();
#else
    struct {
        long uordblks, hblkhd;
    } heap = {0};
#endif
    return (long)heap.uordblks + (long)heap.hblkhd;
}

/* A sanitizer's malloc reports no heap, and nor does musl's. */
bool has_sanitizer_malloc(void)
{
    void *volatile block = malloc(1);
    bool is_unreported = heap_bytes() == 0;
    free(block);
    return is_unreported;
}

long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static int count_entries(const char *path)
{
    DIR *directory = opendir(path);
    CHECK(directory);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

int count_threads(void)
{
    return count_entries("/proc/self/task");
}

int count_descriptors(void)
{
    return count_entries("/proc/self/fd");
}
