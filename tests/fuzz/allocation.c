/* The input is variables, one a line, then an empty line and the contents of a node file. */
#include "bootstrap/allocation/allocation.h"
#include "base/strings.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whatever path the input gives, only our own file is opened. */
static void add_variable(struct strings *variables, struct bytes line, int fd)
{
    if (bytes_start_with(line, "PBS_JOBID=")) /* it is the name of the original node file */
        return;
    char *entry = text_from_bytes(line);
    char *path = strstr(entry, "FILE=");
    if (path) {
        *path = '\0';
        strings_adopt(variables, text_format("%sFILE=/proc/self/fd/%d", entry, fd));
    } else {
        strings_add(variables, entry);
    }
    free(entry);
}

static void require_all_found(const struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->hosts.count; i++) {
        size_t index = SIZE_MAX;
        REQUIRE(allocation_find(allocation, allocation->hosts.hosts[i].name, &index));
        REQUIRE(index == i);
        REQUIRE(i == 0 || allocation->positions[i] >= allocation->positions[i - 1]);
    }
}

void fuzz_one(struct bytes input)
{
    if (may_name_many_hosts(input))
        return;
    int fd = memfd_create("nodes", MFD_CLOEXEC);
    struct strings variables = {0};
    strings_add(&variables, "PATH=/bin");
    for (struct bytes line = bytes_split(&input, '\n'); line.len; line = bytes_split(&input, '\n'))
        add_variable(&variables, line, fd);
    REQUIRE(write(fd, input.data, input.len) == (ssize_t)input.len);

    struct allocation allocation = {0};
    struct error err = {""};
    if (allocation_read(&allocation, variables.items, NULL, &err) == 0)
        REQUIRE(allocation.scheduler == allocation_detect(variables.items));
    else
        REQUIRE(text_after(err.text, "cannot read the "));
    if (allocation.scheduler != SCHEDULER_NONE)
        require_sound_hosts(&allocation.hosts);
    require_all_found(&allocation);

    allocation_free(&allocation);
    strings_free(&variables);
    close(fd);
}
