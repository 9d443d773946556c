/* Random nested types against their type maps. */
#include "tests/mpi/datatype/model.h"

#include <stdlib.h>
#include <string.h>

static struct model any_model(void)
{
    return model_random((int)random_below(5), MPI_DATATYPE_NULL);
}

static void check_measures(MPI_Datatype type, const struct model *model)
{
    MPI_Count bytes;
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Type_size_c(type, &bytes);
    CHECK_EQUAL(bytes, model->size);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK_EQUAL(lb, model->lb);
    CHECK_EQUAL(extent, model->extent);
    MPI_Type_get_true_extent(type, &lb, &extent);
    CHECK_EQUAL(lb, model->true_lb);
    CHECK_EQUAL(extent, model->true_extent);
}

/* AREA must hold the first LENGTH bytes of PACKED, and gaps elsewhere. */
static void check_unpacked(const struct model *model, int count, const struct area *area,
                           const unsigned char *packed, size_t length)
{
    struct area expected = area_of_gaps(model, count);
    MPI_Aint *places = model_places(model, count);
    for (size_t i = 0; i < length; i++)
        expected.base[places[i]] = packed[i];
    CHECK(memcmp(area->memory, expected.memory, area->length) == 0);
    free(places);
    area_free(&expected);
}

/* The caller frees the result. */
static unsigned char *packed_by_hand(const struct model *model, int count, const struct area *area)
{
    unsigned char *packed = calloc((size_t)count * model->size + 1, 1);
    CHECK(packed);
    MPI_Aint *places = model_places(model, count);
    for (size_t i = 0; i < (size_t)count * model->size; i++)
        packed[i] = area->base[places[i]];
    free(places);
    return packed;
}

static void check_packing(MPI_Datatype type, const struct model *model)
{
    int count = (int)random_below(4);
    int bytes = count * (int)model->size;
    struct area source = area_of_noise(model, count);
    unsigned char *expected = packed_by_hand(model, count, &source);
    unsigned char *packed = malloc((size_t)bytes + 3);
    CHECK(packed);
    int position = 3;
    MPI_Pack(source.base, count, type, packed, bytes + 3, &position, WORLD);
    CHECK_EQUAL(position, bytes + 3);
    CHECK(memcmp(packed + 3, expected, (size_t)bytes) == 0);
    if (!model_overlaps(model, count)) {
        struct area target = area_of_gaps(model, count);
        position = 3;
        MPI_Unpack(packed, bytes + 3, &position, target.base, count, type, WORLD);
        check_unpacked(model, count, &target, expected, (size_t)bytes);
        area_free(&target);
    }
    free(packed);
    free(expected);
    area_free(&source);
}

CASE(types_have_the_bounds_and_bytes_of_their_maps, 1)
{
    for (int round = 0; round < 500; round++) {
        struct model model = any_model();
        check_measures(model.type, &model);
        MPI_Type_commit(&model.type);
        check_packing(model.type, &model);
        model_free(&model);
    }
}

/* A struct with the signature of COUNT elements of MODEL, whose entries lie in reverse. */
static struct model mirror_of(const struct model *model, int count)
{
    size_t entries = (size_t)model->count;
    struct model mirror = {.count = model->count, .size = model->size};
    mirror.entries = calloc(entries + 1, sizeof *mirror.entries);
    CHECK(mirror.entries);
    int *lengths = case_allocate(entries, sizeof *lengths);
    MPI_Aint *places = case_allocate(entries, sizeof *places);
    MPI_Datatype *types = case_allocate(entries, sizeof *types);
    for (int i = model->count - 1; i >= 0; i--) {
        mirror.entries[i] = model->entries[i];
        places[i] = mirror.entries[i].displacement = mirror.extent;
        types[i] = model->entries[i].type;
        lengths[i] = 1;
        mirror.true_extent = mirror.extent += model->entries[i].size + count % 2;
    }
    MPI_Datatype inner;
    MPI_Type_create_struct(model->count, lengths, places, types, &inner);
    MPI_Type_create_resized(inner, 0, mirror.extent, &mirror.type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&mirror.type);
    return mirror;
}

/* Every rank has the same data, and passes it round a ring. */
static void check_exchange(const struct model *from, const struct model *to, int count)
{
    struct area source = area_of_noise(from, count);
    struct area target = area_of_gaps(to, count);
    MPI_Status status;
    MPI_Sendrecv(source.base, count, from->type, (rank + 1) % size, 0, target.base, count, to->type,
                 (rank + size - 1) % size, 0, WORLD, &status);
    int received;
    MPI_Get_count(&status, to->type, &received);
    CHECK_EQUAL(received, from->size ? count : 0);
    unsigned char *packed = packed_by_hand(from, count, &source);
    check_unpacked(to, count, &target, packed, (size_t)count * from->size);
    free(packed);
    area_free(&source);
    area_free(&target);
}

CASE(messages_go_between_types_of_one_signature, 1)
{
    for (int round = 0; round < 40; round++) {
        struct model model = any_model();
        MPI_Type_commit(&model.type);
        /* Long messages travel in pieces, which end in the middle of elements. */
        MPI_Aint span = labs(model.extent) + (MPI_Aint)model.size + 1;
        int count = 1 + (int)random_below(round % 4 ? 5 : (uint32_t)(800000 / span + 1));
        struct model mirror = mirror_of(&model, count);
        check_exchange(&model, &mirror, count);
        if (!model_overlaps(&model, count))
            check_exchange(&mirror, &model, count);
        model_free(&mirror);
        model_free(&model);
    }
}

static void check_short_message(const struct model *model, int count)
{
    int elements = (int)random_below((uint32_t)(count * model->count + 1));
    int bytes = 0;
    for (int i = 0; i < elements; i++)
        bytes += model->entries[i % model->count].size;
    struct area source = area_of_noise(model, count);
    struct area target = area_of_gaps(model, count);
    unsigned char *packed = packed_by_hand(model, count, &source);
    MPI_Status status;
    MPI_Sendrecv(packed, bytes, MPI_PACKED, 0, 0, target.base, count, model->type, 0, 0,
                 MPI_COMM_SELF, &status);
    check_unpacked(model, count, &target, packed, (size_t)bytes);

    int found;
    MPI_Get_elements(&status, model->type, &found);
    CHECK_EQUAL(found, elements);
    MPI_Get_count(&status, model->type, &found);
    CHECK_EQUAL(found, elements % model->count ? MPI_UNDEFINED : elements / model->count);
    MPI_Status_set_elements(&status, MPI_BYTE, bytes + 1);
    MPI_Get_elements(&status, model->type, &found);
    bool is_whole = model->entries[elements % model->count].size == 1;
    CHECK_EQUAL(found, is_whole ? elements + 1 : MPI_UNDEFINED);
    MPI_Status_set_elements(&status, model->type, elements);
    MPI_Get_count(&status, MPI_BYTE, &found);
    CHECK_EQUAL(found, bytes);
    free(packed);
    area_free(&source);
    area_free(&target);
}

CASE(a_short_message_fills_and_counts_its_elements, 1)
{
    for (int round = 0; round < 200; round++) {
        struct model model = any_model();
        MPI_Type_commit(&model.type);
        if (model.count > 0 && !model_overlaps(&model, 3))
            check_short_message(&model, 3);
        model_free(&model);
    }
}

struct contents {
    int combiner;
    int *ints;
    MPI_Aint *addresses;
    MPI_Count *counts;
    MPI_Datatype *types;
};

static void construct_narrow(const struct contents *c, MPI_Datatype *type)
{
    const int *i = c->ints;
    const MPI_Aint *a = c->addresses;
    MPI_Datatype old = c->types[0];
    ptrdiff_t n = c->combiner == MPI_COMBINER_DARRAY ? i[2] : i[0];
    if (c->combiner == MPI_COMBINER_DUP)
        MPI_Type_dup(old, type);
    else if (c->combiner == MPI_COMBINER_CONTIGUOUS)
        MPI_Type_contiguous(i[0], old, type);
    else if (c->combiner == MPI_COMBINER_VECTOR)
        MPI_Type_vector(i[0], i[1], i[2], old, type);
    else if (c->combiner == MPI_COMBINER_HVECTOR)
        MPI_Type_create_hvector(i[0], i[1], a[0], old, type);
    else if (c->combiner == MPI_COMBINER_INDEXED)
        MPI_Type_indexed(i[0], i + 1, i + 1 + n, old, type);
    else if (c->combiner == MPI_COMBINER_HINDEXED)
        MPI_Type_create_hindexed(i[0], i + 1, a, old, type);
    else if (c->combiner == MPI_COMBINER_INDEXED_BLOCK)
        MPI_Type_create_indexed_block(i[0], i[1], i + 2, old, type);
    else if (c->combiner == MPI_COMBINER_HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block(i[0], i[1], a, old, type);
    else if (c->combiner == MPI_COMBINER_STRUCT)
        MPI_Type_create_struct(i[0], i + 1, a, c->types, type);
    else if (c->combiner == MPI_COMBINER_SUBARRAY)
        MPI_Type_create_subarray(i[0], i + 1, i + 1 + n, i + 1 + 2 * n, i[1 + 3 * n], old, type);
    else if (c->combiner == MPI_COMBINER_DARRAY)
        MPI_Type_create_darray(i[0], i[1], i[2], i + 3, i + 3 + n, i + 3 + 2 * n, i + 3 + 3 * n,
                               i[3 + 4 * n], old, type);
    else if (c->combiner == MPI_COMBINER_RESIZED)
        MPI_Type_create_resized(old, a[0], a[1], type);
}

static void construct_large(const struct contents *c, MPI_Datatype *type)
{
    const int *i = c->ints;
    const MPI_Count *l = c->counts;
    MPI_Datatype old = c->types[0];
    ptrdiff_t n = c->combiner == MPI_COMBINER_DARRAY ? i[2] : i[0];
    if (c->combiner == MPI_COMBINER_VECTOR)
        MPI_Type_vector_c(l[0], l[1], l[2], old, type);
    else if (c->combiner == MPI_COMBINER_HVECTOR)
        MPI_Type_create_hvector_c(l[0], l[1], l[2], old, type);
    else if (c->combiner == MPI_COMBINER_INDEXED_BLOCK)
        MPI_Type_create_indexed_block_c(l[0], l[1], l + 2, old, type);
    else if (c->combiner == MPI_COMBINER_STRUCT)
        MPI_Type_create_struct_c(l[0], l + 1, l + 1 + l[0], c->types, type);
    else if (c->combiner == MPI_COMBINER_SUBARRAY)
        MPI_Type_create_subarray_c(i[0], l, l + n, l + 2 * n, i[1], old, type);
    else if (c->combiner == MPI_COMBINER_DARRAY)
        MPI_Type_create_darray_c(i[0], i[1], i[2], l, i + 3, i + 3 + n, i + 3 + 2 * n, i[3 + 3 * n],
                                 old, type);
}

/* Makes TYPE anew from its contents, all the way down. */
static MPI_Datatype rebuild(MPI_Datatype type)
{
    struct contents c;
    MPI_Count ints, addresses, counts, types;
    MPI_Type_get_envelope_c(type, &ints, &addresses, &counts, &types, &c.combiner);
    if (c.combiner == MPI_COMBINER_NAMED)
        return type;
    c.ints = case_allocate((size_t)ints + 1, sizeof *c.ints);
    c.addresses = case_allocate((size_t)addresses, sizeof *c.addresses);
    c.counts = case_allocate((size_t)counts, sizeof *c.counts);
    c.types = case_allocate((size_t)types + 1, sizeof *c.types);
    if (counts > 0)
        MPI_Type_get_contents_c(type, ints, addresses, counts, types, c.ints, c.addresses, c.counts,
                                c.types);
    else
        MPI_Type_get_contents(type, (int)ints, (int)addresses, (int)types, c.ints, c.addresses,
                              c.types);
    for (int i = 0; i < types; i++) {
        MPI_Datatype given = c.types[i];
        c.types[i] = rebuild(given);
        free_if_derived(&given);
    }
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    (counts > 0 ? construct_large : construct_narrow)(&c, &copy);
    for (int i = 0; i < types; i++)
        free_if_derived(&c.types[i]);
    return copy;
}

CASE(contents_make_the_same_type_again, 1)
{
    for (int round = 0; round < 200; round++) {
        struct model model = any_model();
        MPI_Datatype copy = rebuild(model.type);
        MPI_Type_commit(&copy);
        check_measures(copy, &model);
        check_packing(copy, &model);
        free_if_derived(&copy);
        model_free(&model);
    }
}
