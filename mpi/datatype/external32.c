#include "mpi/datatype/external32.h"

#include "mpi/datatype/instructions.h"
#include "mpi/datatype/signature.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "external32 reverses every number");

enum {
    PIECE_SIZE = 4096,
    SIGN = 0x80,
};

/* How the numbers of a primitive type are converted. A complex type has two. */
struct conversion {
    size_t native;
    size_t external;
    bool is_signed;
    bool is_long_double;
};

struct external_copy {
    bool packing;
    struct payload payload;
    size_t offset;
    unsigned char *external;
    bool overflows;
};

static struct conversion conversion_of(const struct datatype *primitive)
{
    enum representation as = primitive->representation;
    size_t parts = as >= AS_HALF_COMPLEX && as <= AS_QUAD_COMPLEX ? 2 : 1;
    return (struct conversion){
        .native = (size_t)primitive->size / parts,
        .external = (size_t)primitive->external_size / parts,
        .is_signed = as >= AS_INT8 && as <= AS_INT128,
        .is_long_double = as == AS_LONG_DOUBLE || as == AS_LONG_DOUBLE_COMPLEX,
    };
}

HOT void reverse(unsigned char *to, const unsigned char *from, size_t size)
{
    if (size == sizeof(uint64_t)) {
        uint64_t bits;
        memcpy(&bits, from, sizeof bits);
        bits = __builtin_bswap64(bits);
        memcpy(to, &bits, sizeof bits);
    } else if (size == sizeof(uint32_t)) {
        uint32_t bits;
        memcpy(&bits, from, sizeof bits);
        bits = __builtin_bswap32(bits);
        memcpy(to, &bits, sizeof bits);
    } else {
        for (size_t i = 0; i < size; i++)
            to[i] = from[size - 1 - i];
    }
}

#ifdef __x86_64__
/* Returns how many of the LENGTH bytes it did. SIZE is a power of two, and at most 16. */
FOR_AVX2 static size_t reverse_vectors(unsigned char *to, const unsigned char *from, size_t length,
                                       size_t size)
{
    __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    order = _mm256_xor_si256(order, _mm256_set1_epi8((char)(size - 1)));
    size_t done = 0;
    for (; length - done >= sizeof order; done += sizeof order) {
        __m256i numbers = _mm256_loadu_si256((const void *)(from + done));
        _mm256_storeu_si256((void *)(to + done), _mm256_shuffle_epi8(numbers, order));
    }
    return done;
}
#endif

/* For LENGTH bytes of numbers that have SIZE bytes in both forms. */
static void reverse_all(unsigned char *to, const unsigned char *from, size_t length, size_t size)
{
    size_t done = 0;
#ifdef __x86_64__
    if (instructions_usable() >= INSTRUCTIONS_AVX2)
        done = reverse_vectors(to, from, length, size);
#endif
    for (; done < length; done += size)
        reverse(to + done, from + done, size);
}

static void encode(struct conversion how, const unsigned char *native, unsigned char *external)
{
    if (how.is_long_double) {
        long double value;
        memcpy(&value, native, sizeof value);
        quad wide = value;
        reverse(external, (const unsigned char *)&wide, sizeof wide);
        return;
    }
    reverse(external, native, how.external);
}

static void decode(struct conversion how, const unsigned char *external, unsigned char *native)
{
    if (how.is_long_double) {
        quad wide;
        reverse((unsigned char *)&wide, external, sizeof wide);
        long double value = (long double)wide;
        size_t significant = LDBL_MANT_DIG == 64 ? 10 : sizeof value;
        memset(native, 0, sizeof value);
        memcpy(native, &value, significant);
        return;
    }
    reverse(native, external, how.external);
    if (how.native > how.external)
        memset(native + how.external, how.is_signed && external[0] & SIGN ? 0xff : 0,
               how.native - how.external);
}

/* Whether each number in the LENGTH bytes at NATIVE comes back from its external form. */
static bool all_fit(struct conversion how, const unsigned char *native, size_t length)
{
    if (how.native <= how.external)
        return true;
    for (const unsigned char *end = native + length; native < end; native += how.native) {
        unsigned char padding = how.is_signed && native[how.external - 1] & SIGN ? 0xff : 0;
        for (size_t i = how.external; i < how.native; i++)
            if (native[i] != padding)
                return false;
    }
    return true;
}

/* Converts LENGTH bytes at NATIVE, to or from the next external ones. */
static void convert_numbers(struct external_copy *copy, struct conversion how,
                            unsigned char *native, size_t length)
{
    unsigned char *external = copy->external;
    if (how.native == how.external && !how.is_long_double) {
        reverse_all(copy->packing ? external : native, copy->packing ? native : external, length,
                    how.native);
        external += length;
    } else if (copy->packing) {
        copy->overflows |= !all_fit(how, native, length);
        for (size_t at = 0; at < length; at += how.native, external += how.external)
            encode(how, native + at, external);
    } else {
        for (size_t at = 0; at < length; at += how.native, external += how.external)
            decode(how, external, native + at);
    }
    copy->external = external;
    copy->offset += length;
}

/* Converts the next SIZE packed bytes, which are all of one PRIMITIVE. */
static void convert(struct external_copy *copy, const struct datatype *primitive, size_t size)
{
    struct conversion how = conversion_of(primitive);
    const struct payload *payload = &copy->payload;
    if (!payload->type) {
        convert_numbers(copy, how, (unsigned char *)payload->base + copy->offset, size);
        return;
    }
    unsigned char piece[PIECE_SIZE];
    for (size_t end = copy->offset + size; copy->offset < end;) {
        size_t offset = copy->offset;
        size_t length = end - offset < PIECE_SIZE ? end - offset : PIECE_SIZE;
        if (copy->packing)
            payload_read(payload, offset, piece, length);
        convert_numbers(copy, how, piece, length);
        if (!copy->packing)
            payload_write(payload, offset, piece, length);
    }
}

static void convert_all(struct external_copy *copy, struct datatype *type, MPI_Count count)
{
    struct signature signature;
    signature_begin(&signature, type, count);
    for (struct stretch *next; (next = signature_peek(&signature)); next->count = 0)
        convert(copy, next->type, (size_t)(next->count * next->type->size));
    signature_end(&signature);
}

bool external32_pack(struct datatype *type, const void *buffer, MPI_Count count, void *to)
{
    struct external_copy copy = {true, payload_of(buffer, count, type), 0, to, false};
    convert_all(&copy, type, count);
    return !copy.overflows;
}

void external32_unpack(struct datatype *type, void *buffer, MPI_Count count, const void *from)
{
    struct external_copy copy = {false, payload_of(buffer, count, type), 0, (unsigned char *)from,
                                 false};
    convert_all(&copy, type, count);
}
