#include "mpi/datatype/blocks.h"

#include "base/memory.h"

#include <stdlib.h>

void blocks_visit(struct datatype *type, const struct block_visitor *visitor)
{
    struct visit {
        struct datatype *type;
        MPI_Count next;
    } *stack = memory_grow(NULL, 0, sizeof *stack);
    size_t capacity = 1;
    size_t depth = 0;
    stack[depth++] = (struct visit){type, 0};
    while (depth > 0) {
        struct visit *visit = &stack[depth - 1];
        if (visit->next == 0 && visitor->is_done(visit->type, visitor->state)) {
            depth--;
        } else if (visit->next == blocks_type_count(visit->type->blocks)) {
            visitor->finish(visit->type, visitor->state);
            depth--;
        } else {
            struct datatype *older = blocks_type(visit->type->blocks, visit->next++);
            if (depth == capacity)
                stack = memory_grow(stack, capacity++, sizeof *stack);
            stack[depth++] = (struct visit){older, 0};
        }
    }
    free(stack);
}
