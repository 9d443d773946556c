/* bcast: a program that --bcast sends to the nodes that lack it. It is read, compared and sent in
 * pieces. */
#pragma once

#include "base/pack.h"

enum {
    BCAST_PIECE_SIZE = 64 << 10
};

struct bcast_program {
    char *path; /* absolute, on mpiexec's machine */
    uint32_t size;
    uint64_t digest;
};

uint32_t bcast_piece_count(const struct bcast_program *program);
size_t bcast_piece_size(const struct bcast_program *program, uint32_t piece);

/* A digest starts at 0, and takes the pieces in order. It tells two builds apart, and is no defence
 * against someone who may write the file. */
uint64_t bcast_digest_add(uint64_t digest, struct bytes piece);

/* Where a node keeps its copy of program INDEX, below its scratch directory. It starts with a slash
 * and ends with the program's own name. The caller frees it. */
char *bcast_copy_name(const struct bcast_program *program, uint32_t index);

void bcast_program_pack(struct buffer *out, const struct bcast_program *program);
void bcast_program_unpack(struct unpack *in, struct bcast_program *program);
