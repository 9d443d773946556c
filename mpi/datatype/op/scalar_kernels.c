/* The kernels that go one element at a time: wide and narrow numbers, pairs with padding, and
 * logicals whose true is not 1. */
#include "mpi/datatype/op/half.h"
#include "mpi/datatype/op/kernels.h"
#include "mpi/datatype/op/logical.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

#define DO_SUM(a, b) ((a) + (b))
#define DO_PROD(a, b) ((a) * (b))
#define DO_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DO_MAX(a, b) ((a) > (b) ? (a) : (b))
#define DO_LAND(a, b) ((a) && (b))
#define DO_LOR(a, b) ((a) || (b))
#define DO_LXOR(a, b) (!(a) != !(b))
#define DO_BAND(a, b) ((a) & (b))
#define DO_BOR(a, b) ((a) | (b))
#define DO_BXOR(a, b) ((a) ^ (b))

#define REAL_SUM(a, b) ((a).real + (b).real)
#define IMAGINARY_SUM(a, b) ((a).imaginary + (b).imaginary)
#define REAL_PROD(a, b) ((a).real * (b).real - (a).imaginary * (b).imaginary)
#define IMAGINARY_PROD(a, b) ((a).real * (b).imaginary + (a).imaginary * (b).real)

#define BEATS_MINLOC(a, b) ((a) < (b))
#define BEATS_MAXLOC(a, b) ((a) > (b))

/* A number that lies at any address, and how to get at it. */
#define ACCESS(name, stored, computed, load, store)                                                \
    typedef computed name##_value;                                                                 \
    typedef struct __attribute__((packed, may_alias)) {                                            \
        stored bits;                                                                               \
    } name##_cell;                                                                                 \
    static inline computed name##_get(const void *array, size_t index)                             \
    {                                                                                              \
        return load(((const name##_cell *)array)[index].bits);                                     \
    }                                                                                              \
    static inline void name##_put(void *array, size_t index, computed value)                       \
    {                                                                                              \
        ((name##_cell *)array)[index].bits = store(value);                                         \
    }

#define LOGICAL_ACCESS(name, type)                                                                 \
    static inline type name##_store(bool value)                                                    \
    {                                                                                              \
        return value ? (type)logical_true_value(sizeof(type)) : 0;                                 \
    }                                                                                              \
    ACCESS(name, type, bool, , name##_store)

LOGICAL_ACCESS(logical8, uint8_t)
LOGICAL_ACCESS(logical16, uint16_t)
LOGICAL_ACCESS(logical32, uint32_t)
LOGICAL_ACCESS(logical64, uint64_t)
LOGICAL_ACCESS(logical128, unsigned __int128)
ACCESS(short, short, short, , )
ACCESS(int, int, int, , )
ACCESS(long, long, long, , )
ACCESS(int128, __int128, __int128, , )
ACCESS(uint128, unsigned __int128, unsigned __int128, , )
ACCESS(half, uint16_t, float, half_to_float, half_from_float)
ACCESS(double, double, double, , )
ACCESS(long_double, long double, long double, , )
ACCESS(quad, quad, quad, , )

#define KERNEL(op, name)                                                                           \
    static void op##_##name(const void *left, const void *right, void *out, size_t count)

#define DEFINE_PLAIN(op, name, type)                                                               \
    KERNEL(op, name)                                                                               \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type##_value a = type##_get(left, i);                                                  \
            type##_value b = type##_get(right, i);                                                 \
            type##_put(out, i, DO_##op(a, b));                                                     \
        }                                                                                          \
    }

#define DEFINE_COMPLEX(op, name, type)                                                             \
    KERNEL(op, name)                                                                               \
    {                                                                                              \
        for (size_t i = 0; i < 2 * count; i += 2) {                                                \
            struct {                                                                               \
                type##_value real, imaginary;                                                      \
            } a = {type##_get(left, i), type##_get(left, i + 1)},                                  \
              b = {type##_get(right, i), type##_get(right, i + 1)};                                \
            type##_put(out, i, REAL_##op(a, b));                                                   \
            type##_put(out, i + 1, IMAGINARY_##op(a, b));                                          \
        }                                                                                          \
    }

/* Of equal values, the lower index wins. A branch on that would often be mispredicted. */
#define DEFINE_PAIR(op, name, type)                                                                \
    KERNEL(op, name)                                                                               \
    {                                                                                              \
        struct pair {                                                                              \
            type##_value value;                                                                    \
            int_value index;                                                                       \
        };                                                                                         \
        for (size_t at = 0; at < count * sizeof(struct pair); at += sizeof(struct pair)) {         \
            size_t index_at = at + offsetof(struct pair, index);                                   \
            type##_value a = type##_get((const char *)left + at, 0);                               \
            type##_value b = type##_get((const char *)right + at, 0);                              \
            int_value a_index = int_get((const char *)left + index_at, 0);                         \
            int_value b_index = int_get((const char *)right + index_at, 0);                        \
            bool a_wins = BEATS_##op(a, b) | ((a == b) & (a_index < b_index));                     \
            const char *winner = ((const char *[]){right, left})[a_wins];                          \
            type##_put((char *)out + at, 0, type##_get(winner + at, 0));                           \
            int_put((char *)out + index_at, 0, int_get(winner + index_at, 0));                     \
        }                                                                                          \
    }

#define REAL_KERNELS(PLAIN, COMPLEX, name, type)                                                   \
    PLAIN(SUM, name, type)                                                                         \
    PLAIN(PROD, name, type)                                                                        \
    PLAIN(MIN, name, type)                                                                         \
    PLAIN(MAX, name, type)                                                                         \
    COMPLEX(SUM, name##_COMPLEX, type)                                                             \
    COMPLEX(PROD, name##_COMPLEX, type)

#define PAIR_KERNELS(PAIR, name, type)                                                             \
    PAIR(MINLOC, name, type)                                                                       \
    PAIR(MAXLOC, name, type)

#define LOGICAL_KERNELS(PLAIN, name, type)                                                         \
    PLAIN(LAND, name, type)                                                                        \
    PLAIN(LOR, name, type)                                                                         \
    PLAIN(LXOR, name, type)

#define ALL_KERNELS(PLAIN, COMPLEX, PAIR)                                                          \
    PLAIN(SUM, INT128, uint128)                                                                    \
    PLAIN(PROD, INT128, uint128)                                                                   \
    PLAIN(MIN, INT128, int128)                                                                     \
    PLAIN(MAX, INT128, int128)                                                                     \
    LOGICAL_KERNELS(PLAIN, INT128, uint128)                                                        \
    PLAIN(BAND, INT128, uint128)                                                                   \
    PLAIN(BOR, INT128, uint128)                                                                    \
    PLAIN(BXOR, INT128, uint128)                                                                   \
    LOGICAL_KERNELS(PLAIN, LOGICAL8, logical8)                                                     \
    LOGICAL_KERNELS(PLAIN, LOGICAL16, logical16)                                                   \
    LOGICAL_KERNELS(PLAIN, LOGICAL32, logical32)                                                   \
    LOGICAL_KERNELS(PLAIN, LOGICAL64, logical64)                                                   \
    LOGICAL_KERNELS(PLAIN, LOGICAL128, logical128)                                                 \
    REAL_KERNELS(PLAIN, COMPLEX, HALF, half)                                                       \
    REAL_KERNELS(PLAIN, COMPLEX, LONG_DOUBLE, long_double)                                         \
    REAL_KERNELS(PLAIN, COMPLEX, QUAD, quad)                                                       \
    PAIR_KERNELS(PAIR, SHORT_INT, short)                                                           \
    PAIR_KERNELS(PAIR, LONG_INT, long)                                                             \
    PAIR_KERNELS(PAIR, DOUBLE_INT, double)                                                         \
    PAIR_KERNELS(PAIR, LONG_DOUBLE_INT, long_double)

#define FIND(op, name, ...)                                                                        \
    case KERNEL_KEY(OP_##op, AS_##name):                                                           \
        return op##_##name;

/* NOLINTEND(bugprone-macro-parentheses) */

ALL_KERNELS(DEFINE_PLAIN, DEFINE_COMPLEX, DEFINE_PAIR)

op_kernel *scalar_kernel(enum op_code code, enum representation representation)
{
    switch (KERNEL_KEY(code, representation)) {
        ALL_KERNELS(FIND, FIND, FIND)
    default:
        return NULL;
    }
}
