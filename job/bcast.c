#include "job/bcast.h"

#include "base/hash.h"
#include "base/text.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

uint32_t bcast_piece_count(const struct bcast_program *program)
{
    return (uint32_t)(((uint64_t)program->size + BCAST_PIECE_SIZE - 1) / BCAST_PIECE_SIZE);
}

size_t bcast_piece_size(const struct bcast_program *program, uint32_t piece)
{
    return MIN(BCAST_PIECE_SIZE, program->size - (size_t)piece * BCAST_PIECE_SIZE);
}

/* By words, since hash_bytes would take seconds for a large program. */
uint64_t bcast_digest_add(uint64_t digest, struct bytes piece)
{
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= piece.len; done += sizeof word) {
        memcpy(&word, piece.data + done, sizeof word);
        digest = hash_scramble(digest ^ le64toh(word)) + 1;
    }
    return hash_add(digest, hash_bytes(bytes_after(piece, done)));
}

char *bcast_copy_name(const struct bcast_program *program, uint32_t index)
{
    return text_format("/bcast.%u%s", index, strrchr(program->path, '/'));
}

void bcast_program_pack(struct buffer *out, const struct bcast_program *program)
{
    pack_text(out, program->path);
    pack_u32(out, program->size);
    pack_u32(out, (uint32_t)(program->digest >> 32));
    pack_u32(out, (uint32_t)program->digest);
}

void bcast_program_unpack(struct unpack *in, struct bcast_program *program)
{
    program->path = text_copy(unpack_text(in));
    in->failed |= program->path[0] != '/';
    program->size = unpack_u32(in);
    program->digest = (uint64_t)unpack_u32(in) << 32;
    program->digest |= unpack_u32(in);
}
