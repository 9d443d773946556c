/* What the library's other parts ask of a datatype, and no MPI call shows by itself. */
#include "mpi/datatype/derived/serialize.h"
#include "mpi/datatype/op/op.h"
#include "mpi/datatype/runs.h"
#include "tests/mpi/datatype/model.h"

#include <stdlib.h>

/* Some elements of a random type, and where each of their packed bytes lies. */
struct sample {
    struct model model;
    struct datatype *type;
    int count;
    size_t size;
    MPI_Aint *places;
};

static void for_samples(MPI_Datatype only, void (*check)(const struct sample *sample))
{
    for (int round = 0; round < 600; round++) {
        struct sample sample = {.model = model_random((int)random_below(6), only)};
        MPI_Type_commit(&sample.model.type);
        sample.type = OBJECT_FIND(OBJECT_DATATYPE, sample.model.type);
        sample.count = 2 + (int)random_below(sample.model.size < 200 ? 200 : 2);
        sample.size = (size_t)sample.count * sample.model.size;
        sample.places = model_places(&sample.model, sample.count);
        if (sample.size > 0)
            check(&sample);
        free(sample.places);
        model_free(&sample.model);
    }
}

static size_t random_piece(size_t left)
{
    return 1 + random_below((uint32_t)(left < 20 || random_below(2) ? left : 20));
}

static void check_pieces(const struct sample *sample)
{
    struct area source = area_of_noise(&sample->model, sample->count);
    struct area target = area_of_gaps(&sample->model, sample->count);
    struct area expected = area_of_gaps(&sample->model, sample->count);
    for (int i = 0; i < 8; i++) {
        size_t offset = random_below((uint32_t)sample->size);
        size_t length = random_piece(sample->size - offset);
        unsigned char *packed = malloc(length);
        CHECK(packed);
        datatype_pack(sample->type, source.base, offset, packed, length);
        for (size_t j = 0; j < length; j++) {
            CHECK(packed[j] == source.base[sample->places[offset + j]]);
            expected.base[sample->places[offset + j]] = packed[j];
        }
        datatype_unpack(sample->type, target.base, offset, packed, length);
        CHECK(memcmp(target.memory, expected.memory, target.length) == 0);
        free(packed);
    }
    area_free(&source);
    area_free(&target);
    area_free(&expected);
}

CASE(packing_starts_and_stops_at_any_byte, 1)
{
    for_samples(MPI_DATATYPE_NULL, check_pieces);
}

static void check_runs_of(const struct datatype *type, const struct sample *sample, size_t offset,
                          size_t length)
{
    const MPI_Aint *place = sample->places + offset;
    const MPI_Aint *end = place + length;
    struct runs runs;
    struct contiguous_run run;
    runs_begin(&runs, type, offset, length);
    while (runs_next(&runs, &run)) {
        CHECK(run.length <= (size_t)(end - place));
        for (size_t i = 0; i < run.length; i++)
            CHECK(*place++ == run.displacement + (MPI_Aint)i);
        CHECK(place == end || place[0] != place[-1] + 1);
    }
    runs_end(&runs);
    CHECK(place == end);
}

static void check_runs(const struct sample *sample)
{
    size_t offset = random_below((uint32_t)sample->size);
    check_runs_of(sample->type, sample, offset, random_piece(sample->size - offset));
    check_runs_of(sample->type, sample, offset, 0);
    bool dense = true;
    for (size_t i = 0; i < sample->size; i++)
        dense &= sample->places[i] == sample->model.true_lb + (MPI_Aint)i;
    CHECK_EQUAL(sample->type->dense, dense);
}

CASE(runs_are_as_long_as_they_can_be, 1)
{
    for_samples(MPI_DATATYPE_NULL, check_runs);
}

static void check_parcel(const struct sample *sample)
{
    struct buffer serialized = {0};
    serialized_type_append(&serialized, sample->type);
    struct datatype *copy = serialized_type_open(buffer_bytes(&serialized));
    CHECK(copy && copy->committed && copy->made_of == sample->type->made_of);
    CHECK(copy->lb == sample->model.lb && copy->extent == sample->model.extent);
    check_runs_of(copy, sample, 0, sample->size);
    object_release(copy);
    CHECK(!serialized_type_open(
        (struct bytes){serialized.data, random_below((uint32_t)serialized.len)}));
    buffer_free(&serialized);
}

CASE(a_parcel_makes_the_same_type_map, 1)
{
    for_samples(MPI_DATATYPE_NULL, check_parcel);
}

CASE(a_parcel_names_a_fortran_type_by_its_like, 1)
{
    MPI_Datatype type;
    MPI_Type_create_f90_real(10, 10, &type);
    struct buffer serialized = {0};
    serialized_type_append(&serialized, OBJECT_FIND(OBJECT_DATATYPE, type));
    CHECK(serialized_type_open(buffer_bytes(&serialized)) == datatype_named(MPI_DOUBLE));
    buffer_free(&serialized);
}

/* The reference goes one ELEMENT at a time. */
static void check_accumulate(const struct sample *sample, MPI_Datatype element, MPI_Op handle)
{
    if (model_overlaps(&sample->model, sample->count))
        return;
    const struct op *op = OBJECT_FIND(OBJECT_OP, handle);
    struct datatype *named = datatype_named(element);
    CHECK(sample->type->made_of == named);
    CHECK_EQUAL(op_check_accumulate(op, sample->type), MPI_SUCCESS);
    struct area in = area_of_noise(&sample->model, sample->count);
    struct area inout = area_of_noise(&sample->model, sample->count);
    struct area expected = area_of_gaps(&sample->model, sample->count);
    memcpy(expected.memory, inout.memory, inout.length);
    for (size_t at = 0; at < sample->size; at += (size_t)named->size) {
        unsigned char *left = in.base + sample->places[at];
        unsigned char *right = expected.base + sample->places[at];
        if (handle == MPI_REPLACE)
            memcpy(right, left, (size_t)named->size);
        else if (handle != MPI_NO_OP)
            MPI_Reduce_local(left, right, 1, element, handle);
    }
    op_apply(op, in.base, inout.base, sample->count, sample->type);
    CHECK(memcmp(inout.memory, expected.memory, inout.length) == 0);
    area_free(&in);
    area_free(&inout);
    area_free(&expected);
}

static void check_on_ints(const struct sample *sample)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_REPLACE, MPI_NO_OP};
    check_accumulate(sample, MPI_INT, ops[random_below(COUNT_OF(ops))]);
}

static void check_on_pairs(const struct sample *sample)
{
    check_accumulate(sample, MPI_SHORT_INT, MPI_MINLOC);
}

CASE(an_accumulate_takes_a_derived_type, 1)
{
    for_samples(MPI_INT, check_on_ints);
    for_samples(MPI_SHORT_INT, check_on_pairs);
}

CASE(a_copy_between_layouts_takes_long_and_short_runs, 1)
{
    enum {
        BLOCKS = 60
    };
    int lengths[BLOCKS];
    int places[BLOCKS];
    int total = 0;
    for (int i = 0; i < BLOCKS; i++) {
        lengths[i] = 1 + (int)random_below(i / 10 % 2 ? 9 : 9000);
        places[i] = total + i;
        total += lengths[i];
    }
    MPI_Datatype uneven, spread;
    MPI_Type_indexed(BLOCKS, lengths, places, MPI_BYTE, &uneven);
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &spread);
    MPI_Type_commit(&uneven);
    MPI_Type_commit(&spread);
    unsigned char *source = case_allocate((size_t)total + BLOCKS, 1);
    unsigned char *target = case_allocate((size_t)total, 2);
    for (int i = 0; i < total + BLOCKS; i++)
        source[i] = (unsigned char)random_below(256);
    struct payload from = payload_of(source, 1, OBJECT_FIND(OBJECT_DATATYPE, uneven));
    struct payload to = payload_of(target, total, OBJECT_FIND(OBJECT_DATATYPE, spread));
    payload_copy(&to, &from);
    for (int i = 0; i < BLOCKS; i++)
        for (int j = 0; j < lengths[i]; j++, target += 2)
            CHECK(target[0] == source[places[i] + j] && target[1] == 0);
    MPI_Type_free(&uneven);
    MPI_Type_free(&spread);
}
