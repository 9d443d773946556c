/* dialect: the launcher that a job was written for, whose defaults it gets. */
#pragma once

enum dialect {
    DIALECT_HYDRA, /* which is also ours */
    DIALECT_OPEN_MPI,
    DIALECT_INTEL,
    DIALECT_COUNT,
};

/* As --dialect spells them. NULL follows the last. */
static const char *const dialect_names[DIALECT_COUNT + 1] = {
    [DIALECT_HYDRA] = "hydra",
    [DIALECT_OPEN_MPI] = "openmpi",
    [DIALECT_INTEL] = "intel",
};
