/* hash: 64-bit hashes that are the same in every process. Not for secrets. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* SplitMix64's finaliser: every bit of the input moves every bit of the result. */
static inline uint64_t hash_scramble(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    return hash_scramble(hash_scramble(hash + 0x9e3779b97f4a7c15) ^ value);
}

static inline uint64_t hash_bytes(struct bytes bytes)
{
    uint64_t hash = bytes.len;
    for (size_t i = 0; i < bytes.len; i++)
        hash = hash_add(hash, (unsigned char)bytes.data[i]);
    return hash;
}
