#include "mpi/datatype/signature.h"

#include "base/memory.h"
#include "mpi/datatype/blocks.h"

#include <stdlib.h>

static void push(struct signature *signature, struct stretch stretch)
{
    if (signature->depth == signature->capacity)
        signature->stack =
            memory_grow(signature->stack, signature->capacity++, sizeof *signature->stack);
    signature->stack[signature->depth++] = stretch;
}

void signature_begin(struct signature *signature, struct datatype *type, MPI_Count count)
{
    *signature = (struct signature){0};
    push(signature, (struct stretch){type, count, 0});
}

void signature_end(struct signature *signature)
{
    free(signature->stack);
}

/* Takes all of WHOLE if it consists of one type, and otherwise its next block. */
static struct stretch split_off(struct stretch *whole)
{
    const struct type_blocks *blocks = whole->type->blocks;
    struct datatype *only = whole->type->primitive ? whole->type->primitive : blocks->type;
    if (only) {
        MPI_Count count = whole->count * (whole->type->size / only->size);
        whole->count = 0;
        return (struct stretch){only, count, 0};
    }
    MPI_Count index = whole->next_block++;
    if (whole->next_block == blocks->count) {
        whole->next_block = 0;
        whole->count--;
    }
    return (struct stretch){blocks->types[index], blocks_length(blocks, index), 0};
}

struct stretch *signature_peek(struct signature *signature)
{
    while (signature->depth > 0) {
        struct stretch *top = &signature->stack[signature->depth - 1];
        if (top->count == 0 || top->type->size == 0)
            signature->depth--;
        else if (top->type->blocks)
            push(signature, split_off(top));
        else
            return top;
    }
    return NULL;
}
