/* model: random nested datatypes, each with its type map written out. */
#pragma once

#include "tests/mpi/case.h"

/* What the gaps of a buffer hold. */
#define GAP 0xee

struct entry {
    MPI_Datatype type;
    MPI_Aint displacement;
    int size;
};

struct model {
    MPI_Datatype type; /* not committed */
    struct entry *entries;
    int count;
    bool has_markers;
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Aint true_lb;
    MPI_Aint true_extent;
    size_t size;
};

/* Of types up to DEPTH constructors deep. All entries are of ONLY, unless that is the null type. */
struct model model_random(int depth, MPI_Datatype only);
void model_free(struct model *model);

/* Frees TYPE unless it is a named one. */
void free_if_derived(MPI_Datatype *type);

/* Memory for COUNT elements of a model, with a margin. */
struct area {
    unsigned char *memory;
    size_t length;
    unsigned char *base; /* what to pass as the buffer */
};

struct area area_of_gaps(const struct model *model, int count);
struct area area_of_noise(const struct model *model, int count);
void area_free(struct area *area);

/* The displacement of each packed byte of COUNT elements. The caller frees it. */
MPI_Aint *model_places(const struct model *model, int count);

/* Whether a byte is there twice, which forbids receiving. */
bool model_overlaps(const struct model *model, int count);
