/* dialect: the launcher that a job was written for, whose defaults it gets. */
#pragma once

enum dialect {
    DIALECT_HYDRA, /* which is also ours */
    DIALECT_OPEN_MPI,
    DIALECT_INTEL,
    DIALECT_COUNT,
};
