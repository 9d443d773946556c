#include "mpiexec/diagnosis/crash_stacks.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/signals.h"

#include <stdlib.h>

struct crash_stack {
    int signal;
    char *lines;
};

static void free_stack(void *value)
{
    struct crash_stack *stack = value;
    if (stack)
        free(stack->lines);
    free(stack);
}

void crash_stacks_add(struct crash_stacks *stacks, const struct message *message)
{
    struct crash_stack *stack = memory_zeroed(1, sizeof *stack);
    *stack =
        (struct crash_stack){(int)message->crash.signal, text_from_bytes(message->crash.lines)};
    free_stack(table_put(&stacks->by_proc, KEY_OF(message->proc), stack));
}

void crash_stacks_show(struct crash_stacks *stacks, struct proc proc, struct console *console,
                       struct report *report)
{
    struct crash_stack *stack = table_remove(&stacks->by_proc, KEY_OF(proc));
    if (!stack)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "  rank %u at its %s:\n", proc.rank, signals_name(stack->signal).text);
    for (struct bytes rest = bytes_of(stack->lines); rest.len > 0;) {
        struct bytes line = bytes_split(&rest, '\n');
        buffer_printf(&text, "    %.*s\n", (int)line.len, line.data);
    }
    console_print(console, STREAM_STDERR, buffer_bytes(&text));
    report_set_stack(report, stack->lines);
    buffer_free(&text);
    free_stack(stack);
}

void crash_stacks_free(struct crash_stacks *stacks)
{
    table_free(&stacks->by_proc, free_stack);
}
