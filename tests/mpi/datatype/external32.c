/* The portable representation, against bytes that are written out. */
#include "tests/mpi/datatype/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* VALUE must pack to the bytes in HEX, and come back from them as the SIZE bytes at RETURNED. */
static void check_both_ways(MPI_Datatype type, const void *value, const char *hex,
                            const void *returned, size_t bytes)
{
    unsigned char packed[32];
    MPI_Aint length;
    MPI_Aint position = 0;
    MPI_Pack_external_size("external32", 1, type, &length);
    MPI_Pack_external("external32", value, 1, type, packed, length, &position);
    CHECK_EQUAL(position, length);
    char text[2 * sizeof packed + 1] = "";
    for (MPI_Aint i = 0; i < length; i++)
        snprintf(text + 2 * i, 3, "%02x", packed[i]);
    if (strcmp(text, hex) != 0)
        case_fail(__FILE__, __LINE__, "the bytes are %s, not %s", text, hex);
    unsigned char unpacked[32] = {0};
    MPI_Unpack_external("external32", packed, length, &(MPI_Aint){0}, unpacked, 1, type);
    CHECK(memcmp(unpacked, returned, bytes) == 0);
}

/* Static, so that the padding of a long double or a struct is zero. */
#define CHECK_BYTES(type, c_type, hex, ...)                                                        \
    do {                                                                                           \
        static const c_type value[] = {__VA_ARGS__};                                               \
        check_both_ways(type, value, hex, value, sizeof value);                                    \
    } while (0)

struct long_int {
    long value;
    int index;
};

CASE(external32_has_the_bytes_of_the_standard, 1)
{
    CHECK_BYTES(MPI_CHAR, char, "41", 'A');
    CHECK_BYTES(MPI_C_BOOL, bool, "01", true);
    CHECK_BYTES(MPI_WCHAR, wchar_t, "ff21", 0xff21);
    CHECK_BYTES(MPI_SHORT, short, "fffe", -2);
    CHECK_BYTES(MPI_INT, int, "01020304", 0x01020304);
    CHECK_BYTES(MPI_LONG, long, "fffffffd", -3);
    CHECK_BYTES(MPI_UNSIGNED_LONG, unsigned long, "f1020304", 0xf1020304);
    CHECK_BYTES(MPI_LONG_LONG, long long, "0102030405060708", 0x0102030405060708);
    CHECK_BYTES(MPI_AINT, MPI_Aint, "fffffffffffffffe", -2);
    CHECK_BYTES(MPI_FLOAT, float, "c0200000", -2.5F);
    CHECK_BYTES(MPI_DOUBLE, double, "3ff8000000000000", 1.5);
    CHECK_BYTES(MPI_LONG_DOUBLE, long double, "bfff0000000000000002000000000000", -1 - 0x1p-63L);
    CHECK_BYTES(MPI_C_FLOAT_COMPLEX, float, "3f80000040000000", 1, 2);
    CHECK_BYTES(MPI_C_LONG_DOUBLE_COMPLEX, long double,
                "3fff000000000000000000000000000040008000000000000000000000000000", 1, 3);
    CHECK_BYTES(MPI_LONG_INT, struct long_int, "ffffffff00000007", {-1, 7});
}

static void expect_no_fit(MPI_Datatype type, const void *value)
{
    char packed[8];
    CHECK_REFUSED(MPI_Pack_external("external32", value, 1, type, packed, 8, &(MPI_Aint){0}),
                  MPI_ERR_CONVERSION, "does not fit");
}

CASE(a_value_that_does_not_fit_external32_is_an_error, 1)
{
    CHECK_BYTES(MPI_LONG, long, "7fffffff", INT32_MAX);
    CHECK_BYTES(MPI_LONG, long, "80000000", INT32_MIN);
    expect_no_fit(MPI_LONG, &(long){INT32_MAX + 1L});
    expect_no_fit(MPI_LONG, &(long){INT32_MIN - 1L});
    expect_no_fit(MPI_UNSIGNED_LONG, &(unsigned long){UINT32_MAX + 1UL});
    expect_no_fit(MPI_WCHAR, &(wchar_t){0x1f600});
    expect_no_fit(MPI_LONG_INT, &(struct long_int){1L << 40, 0});
}

/* Makes every long fit, and writes what COUNT elements must pack to. Returns their size. */
static MPI_Aint convert_by_hand(const struct model *model, int count, unsigned char *base,
                                unsigned char *out)
{
    MPI_Aint length = 0;
    for (int i = 0; i < count * model->count; i++) {
        const struct entry *entry = &model->entries[i % model->count];
        unsigned char *bytes = base + i / model->count * model->extent + entry->displacement;
        int kept = entry->type == MPI_LONG ? 4 : entry->size;
        memset(bytes + kept, bytes[kept - 1] & 0x80 ? 0xff : 0, (size_t)(entry->size - kept));
        while (kept > 0)
            out[length++] = bytes[--kept];
    }
    return length;
}

static void check_model(const struct model *model, int count)
{
    size_t most = (size_t)count * model->size;
    struct area source = area_of_noise(model, count);
    unsigned char *expected = case_allocate(most, 1);
    unsigned char *packed = case_allocate(most, 1);
    MPI_Aint length = convert_by_hand(model, count, source.base, expected);
    MPI_Aint position = 0;
    MPI_Pack_external("external32", source.base, count, model->type, packed, length, &position);
    CHECK_EQUAL(position, length);
    CHECK(memcmp(packed, expected, most) == 0);

    struct area target = area_of_gaps(model, count);
    struct area wanted = area_of_gaps(model, count);
    MPI_Aint *places = model_places(model, count);
    for (size_t i = 0; i < most; i++)
        wanted.base[places[i]] = source.base[places[i]];
    MPI_Unpack_external("external32", packed, length, &(MPI_Aint){0}, target.base, count,
                        model->type);
    CHECK(memcmp(target.memory, wanted.memory, target.length) == 0);
    free(places);
    area_free(&source);
    area_free(&target);
    area_free(&wanted);
}

CASE(external32_follows_the_signature_of_a_derived_type, 1)
{
    for (int round = 0; round < 150; round++) {
        struct model model = model_random((int)random_below(5), MPI_DATATYPE_NULL);
        MPI_Type_commit(&model.type);
        if (!model_overlaps(&model, 2))
            check_model(&model, 2);
        model_free(&model);
    }
}

CASE(external32_reverses_each_number_of_a_long_array, 1)
{
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_FLOAT, MPI_DOUBLE, MPI_INTEGER16};
    unsigned char native[16 * 13], external[sizeof native], back[sizeof native];
    for (size_t i = 0; i < sizeof native; i++)
        native[i] = (unsigned char)i;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t width = (size_t)1 << i;
        int count = (int)(sizeof native / width);
        MPI_Pack_external("external32", native, count, types[i], external, sizeof external,
                          &(MPI_Aint){0});
        for (size_t at = 0; at < sizeof native; at++)
            CHECK_EQUAL(external[at], native[at ^ (width - 1)]);
        MPI_Unpack_external("external32", external, sizeof external, &(MPI_Aint){0}, back, count,
                            types[i]);
        CHECK(memcmp(back, native, sizeof native) == 0);
    }
}
