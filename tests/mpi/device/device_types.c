/* Derived datatypes on device memory, whose gaps must stay as they are. */
#include "tests/mpi/datatype/model.h"
#include "tests/mpi/device/gpu.h"

#include <stdlib.h>

static unsigned char *base_of_copy(enum place place, const struct area *area)
{
    return (unsigned char *)gpu_copy_of(place, area->memory, area->length) +
           (area->base - area->memory);
}

static bool holds_area(const unsigned char *base, const struct area *area)
{
    return gpu_holds(base - (area->base - area->memory), area->memory, area->length);
}

/* Every rank draws the same type and the same data. */
static void move_by_model(const struct model *model, int count, enum place from, enum place to)
{
    int length = (int)model->size * count;
    struct area source = area_of_noise(model, count);
    struct area expected = area_of_gaps(model, count);
    const unsigned char *out = base_of_copy(from, &source);
    unsigned char *in = base_of_copy(to, &expected);
    unsigned char *unpacked = base_of_copy(from, &expected);
    unsigned char *stream = case_allocate(length, 1);
    MPI_Aint *places = model_places(model, count);
    for (int i = 0; i < length; i++)
        stream[i] = expected.base[places[i]] = source.base[places[i]];

    MPI_Sendrecv(out, count, model->type, next_rank(), 0, in, count, model->type, previous_rank(),
                 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(holds_area(in, &expected));

    void *packed = gpu_zeros(to, length);
    MPI_Pack(out, count, model->type, packed, length, &(int){0}, WORLD);
    CHECK(gpu_holds(packed, stream, length));
    MPI_Unpack(packed, length, &(int){0}, unpacked, count, model->type, WORLD);
    CHECK(holds_area(unpacked, &expected));

    free(places);
    area_free(&source);
    area_free(&expected);
    gpu_free_all();
}

CASE(random_types_are_sent_packed_and_unpacked_on_the_device, 1)
{
    for (int round = 0; round < 90; round++) {
        struct model model = model_random(3, MPI_DATATYPE_NULL);
        int count = 1 + (int)random_below(20);
        MPI_Type_commit(&model.type);
        if (!model_overlaps(&model, count))
            move_by_model(&model, count, round % 3 ? ON_DEVICE : ON_HOST,
                          round % 3 == 1 ? MANAGED : ON_DEVICE);
        model_free(&model);
    }
}

/* Rows of WIDTH bytes, with a gap of 5 after each, are received without gaps and sent back. */
static void move_rows(int width)
{
    int height = 2 * LARGE / (width + 5);
    int span = height * (width + 5);
    MPI_Datatype rows;
    MPI_Type_vector(height, width, width + 5, MPI_BYTE, &rows);
    MPI_Type_commit(&rows);
    unsigned char *expected = case_allocate(span, 1);
    for (size_t offset = 0; offset < (size_t)span; offset += width + 5)
        memcpy(expected + offset, noise(rank) + offset, width);

    const void *out = gpu_copy_of(ON_DEVICE, noise(rank), span);
    void *dense = gpu_zeros(ON_DEVICE, span);
    void *in = gpu_zeros(ON_DEVICE, span);
    MPI_Sendrecv(out, 1, rows, next_rank(), 0, dense, span, MPI_BYTE, previous_rank(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(dense, height * width, MPI_BYTE, previous_rank(), 0, in, 1, rows, next_rank(), 0,
                 WORLD, MPI_STATUS_IGNORE);
    CHECK(gpu_holds(in, expected, span));
    MPI_Type_free(&rows);
    gpu_free_all();
}

CASE(a_long_strided_message_leaves_the_gaps_on_the_device, 1)
{
    move_rows(24);
    move_rows(4099);
    move_rows(700001);
}

static MPI_Datatype type_of_two(const void *first, const void *second, int length)
{
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(first, &addresses[0]);
    MPI_Get_address(second, &addresses[1]);
    MPI_Type_create_hindexed_block(2, length, addresses, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* What lies between the blocks is not allocated, so a copy of the whole span would fail. */
CASE(a_type_may_span_two_device_blocks, 1)
{
    enum {
        LENGTH = 1001
    };
    const void *low_out = gpu_copy_of(ON_DEVICE, noise(1), LENGTH);
    void *low_in = gpu_zeros(ON_DEVICE, LENGTH);
    void *between = gpu_zeros(ON_DEVICE, LENGTH);
    const void *high_out = gpu_copy_of(ON_DEVICE, noise(2), LENGTH);
    void *high_in = gpu_zeros(ON_DEVICE, LENGTH);
    gpu_free(between);
    MPI_Datatype out = type_of_two(low_out, high_out, LENGTH);
    MPI_Datatype in = type_of_two(high_in, low_in, LENGTH);
    MPI_Sendrecv(MPI_BOTTOM, 1, out, next_rank(), 0, MPI_BOTTOM, 1, in, previous_rank(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(gpu_holds(high_in, noise(1), LENGTH));
    CHECK(gpu_holds(low_in, noise(2), LENGTH));
    MPI_Type_free(&out);
    MPI_Type_free(&in);
    gpu_free_all();
}

CASE(a_type_may_mix_host_and_device_memory, 1)
{
    enum {
        LENGTH = 1001
    };
    const void *device_out = gpu_copy_of(ON_DEVICE, noise(2), LENGTH);
    void *host_in = gpu_zeros(ON_HOST, LENGTH);
    void *device_in = gpu_zeros(ON_DEVICE, LENGTH);
    MPI_Datatype out = type_of_two(noise(1), device_out, LENGTH);
    MPI_Datatype in = type_of_two(device_in, host_in, LENGTH);
    MPI_Sendrecv(MPI_BOTTOM, 1, out, next_rank(), 0, MPI_BOTTOM, 1, in, previous_rank(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(gpu_holds(device_in, noise(1), LENGTH));
    CHECK(gpu_holds(host_in, noise(2), LENGTH));
    MPI_Type_free(&out);
    MPI_Type_free(&in);
    gpu_free_all();
}

CASE(external32_is_packed_and_unpacked_on_the_device, 1)
{
    const short numbers[] = {0x0102, 0x0304};
    const void *out = gpu_copy_of(ON_DEVICE, numbers, sizeof numbers);
    void *packed = gpu_zeros(ON_DEVICE, 4);
    void *in = gpu_zeros(ON_DEVICE, sizeof numbers);
    MPI_Pack_external("external32", out, 2, MPI_SHORT, packed, 4, &(MPI_Aint){0});
    CHECK(gpu_holds(packed, "\1\2\3\4", 4));
    MPI_Unpack_external("external32", packed, 4, &(MPI_Aint){0}, in, 2, MPI_SHORT);
    CHECK(gpu_holds(in, numbers, sizeof numbers));
    gpu_free_all();
}
