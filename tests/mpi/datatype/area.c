/* Buffers for the types of model.c. */
#include "tests/mpi/datatype/model.h"

#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 64
};

struct area area_of_gaps(const struct model *model, int count)
{
    MPI_Aint reach = count > 0 ? (count - 1) * model->extent : 0;
    MPI_Aint lowest = model->true_lb + (reach < 0 ? reach : 0) - MARGIN;
    struct area area = {.length = (size_t)(model->true_extent + labs(reach) + 2L * MARGIN)};
    area.memory = malloc(area.length);
    CHECK(area.memory);
    memset(area.memory, GAP, area.length);
    area.base = area.memory - lowest;
    return area;
}

struct area area_of_noise(const struct model *model, int count)
{
    struct area area = area_of_gaps(model, count);
    uint32_t state = random_below(UINT32_MAX);
    for (size_t i = 0; i < area.length; i++) {
        state = state * 1664525 + 1013904223;
        area.memory[i] = (unsigned char)(state >> 24);
    }
    return area;
}

void area_free(struct area *area)
{
    free(area->memory);
}

MPI_Aint *model_places(const struct model *model, int count)
{
    MPI_Aint *places = calloc((size_t)count * model->size + 1, sizeof *places);
    CHECK(places);
    MPI_Aint *next = places;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < model->count; j++)
            for (int byte = 0; byte < model->entries[j].size; byte++)
                *next++ = i * model->extent + model->entries[j].displacement + byte;
    return places;
}

bool model_overlaps(const struct model *model, int count)
{
    struct area area = area_of_gaps(model, count);
    MPI_Aint *places = model_places(model, count);
    bool overlaps = false;
    for (size_t i = 0; i < (size_t)count * model->size; i++)
        overlaps |= area.base[places[i]]++ != GAP;
    free(places);
    area_free(&area);
    return overlaps;
}
