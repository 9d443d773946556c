/* spec: the description of a job. Every proxy gets the same one and derives its own ranks from
 * it. A request to spawn is a spec that mpiexec has yet to name and place. */
#pragma once

#include "job/rankmap.h"

#define MEMORY_KINDS_KEY "PMI_mpi_memory_alloc_kinds"

/* One program of a job: a segment of the command line, or a command of a spawn. */
struct app {
    uint32_t size; /* 0, before placement, means one rank for each slot */
    struct strings argv;
    struct strings env; /* NAME=VALUE, set by name; the last one wins */
    bool inherit_env;   /* whether the job's environment lies under ENV */
    char *wdir;         /* absolute */
    char *path;         /* directories to search before PATH, or NULL */
    char *hosts;        /* a host list for this app alone, or NULL */
    char *host_file;    /* likewise, in a file */
};

struct job_spec {
    uint32_t id;
    char *name;        /* as PMI clients know it */
    char *parent_name; /* of the job that spawned this one, or NULL */
    struct app *apps;
    size_t app_count;
    struct rankmap map;
    struct strings env;    /* of mpiexec */
    struct strings preput; /* key, value, key, value... stored before the ranks start */
    bool pmi_port;         /* ranks connect to a port, and inherit no socket */
    uint32_t client_port;  /* not 0: the one rank is already running, and listens here */
};

struct job_spec *job_spec_create(void);
void job_spec_destroy(struct job_spec *spec);

/* The result is valid until the next app is added. */
struct app *job_spec_add_app(struct job_spec *spec);
void job_spec_preput(struct job_spec *spec, const char *key, const char *value);
uint32_t job_spec_appnum(const struct job_spec *spec, uint32_t rank);

/* Whether the map covers exactly the ranks of the apps, and all that a start needs is there. */
bool job_spec_is_complete(const struct job_spec *spec);

void job_spec_pack(struct buffer *out, const struct job_spec *spec);
struct job_spec *job_spec_unpack(struct bytes packed); /* NULL if malformed */
