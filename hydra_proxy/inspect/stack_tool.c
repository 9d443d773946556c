#include "hydra_proxy/inspect/stack_tool.h"

#include "base/text.h"
#include "process/descendants.h"
#include "process/descriptors.h"
#include "process/procfs.h"
#include "process/program.h"

#include <stdlib.h>

char *stack_tool_find_unwinder(struct error *err)
{
    char *directory = program_own_directory(err);
    char *path = directory ? program_find("./unwinder", "", directory, err) : NULL;
    free(directory);
    return path;
}

/* The empty environment keeps every tool from asking a debuginfod server. */
pid_t stack_tool_start(const struct node *node, char *const *argv, int *output, struct error *err)
{
    struct pair pair = PAIR_NONE;
    if (pair_open(&pair, PAIR_FROM_CHILD, err) < 0)
        return -1;
    struct start_plan plan = {
        .program = argv[0],
        .argv = argv,
        .envp = (char *[]){"LC_ALL=C", NULL},
        .stdio = {-1, pair.theirs, pair.theirs},
        .death_signal = SIGKILL,
    };
    pid_t pid = process_start(&node->starter, &plan, err);
    if (pid > 0)
        *output = pair_keep_ours(&pair);
    pair_close(&pair);
    return pid;
}

/* 0 where Yama allows all, or is absent. */
static int ptrace_scope(void)
{
    struct buffer file = procfs_read("/proc/sys/kernel/yama/ptrace_scope");
    int scope = (int)procfs_number(&file, "", 10);
    buffer_free(&file);
    return scope;
}

void stack_tool_explain(pid_t target, struct bytes output, struct buffer *out)
{
    struct process_status facts;
    if (!descendants_read_status(target, &facts) || bytes_contain(output, "No such process"))
        buffer_printf(out, "the process has gone");
    else if (!bytes_contain(output, "ptrace") && !bytes_contain(output, "not permitted") &&
             !bytes_contain(output, "Permission denied") && !facts.is_traced)
        buffer_printf(out, "none was found (%s)", text_excerpt(bytes_trim(output)).text);
    else if (facts.is_traced)
        buffer_printf(out, "ptrace is refused, since a debugger is attached already");
    else if (ptrace_scope() > 0)
        buffer_printf(out, "ptrace is refused, since kernel.yama.ptrace_scope is %d",
                      ptrace_scope());
    else
        buffer_printf(out, "ptrace is refused: the process is not dumpable or is another user's, "
                           "or a container forbids it");
}
