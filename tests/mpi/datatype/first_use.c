/* Threads that all use a type for the first time, at the same moment. */
#include "tests/mpi/datatype/model.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 4
};

struct race {
    pthread_barrier_t start;
    struct model model;
    struct area source;
    MPI_Aint *places;
};

static void check_first_use(const struct race *race, MPI_Datatype type)
{
    unsigned char *packed = malloc(race->model.size + 1);
    CHECK(packed);
    int position = 0;
    MPI_Type_commit(&type);
    MPI_Pack(race->source.base, 1, type, packed, (int)race->model.size, &position, WORLD);
    for (size_t i = 0; i < race->model.size; i++)
        CHECK_EQUAL(packed[i], race->source.base[race->places[i]]);
    free(packed);
}

/* Some commit the shared type while others use one that is made from it. */
static void *run_race(void *argument)
{
    struct race *race = argument;
    MPI_Datatype own;
    MPI_Type_contiguous(1, race->model.type, &own);
    if (pthread_barrier_wait(&race->start) != 0)
        check_first_use(race, own);
    check_first_use(race, race->model.type);
    MPI_Type_free(&own);
    return NULL;
}

THREADED_CASE(threads_make_first_use_of_one_type, 1)
{
    for (int round = 0; round < 200; round++) {
        struct race race = {.model = model_random(3, MPI_DATATYPE_NULL)};
        race.source = area_of_noise(&race.model, 1);
        race.places = model_places(&race.model, 1);
        pthread_barrier_init(&race.start, NULL, THREADS);
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, run_race, &race) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        pthread_barrier_destroy(&race.start);
        free(race.places);
        area_free(&race.source);
        model_free(&race.model);
    }
}
