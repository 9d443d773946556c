/* spec: the description of a job. Every proxy gets the same one and derives its own ranks from
 * it. A request to spawn is a spec that mpiexec has yet to name and place. */
#pragma once

#include "job/bcast.h"
#include "job/dialect.h"
#include "job/namelist.h"
#include "job/rankmap.h"

#define MEMORY_KINDS_KEY "PMI_mpi_memory_alloc_kinds"
#define ERROR_HANDLER_KEY "PMI_mpi_initial_errhandler"
/* For our own library, which needs it before it connects and after it has left. */
#define ERROR_HANDLER_VARIABLE "VOLLEY_INITIAL_ERRHANDLER"
#define UNIVERSE_KEY "universeSize"

/* One program of a job: a segment of the command line, or a command of a spawn. */
struct app {
    uint32_t size; /* 0, before placement, means one rank for each slot */
    struct strings argv;
    struct strings env;     /* NAME=VALUE, set by name; the last one wins */
    bool inherit_env;       /* whether the job's environment lies under ENV */
    char *wdir;             /* absolute */
    char *path;             /* directories to search before PATH, or NULL */
    char *hosts;            /* a host list for this app alone, or NULL */
    char *host_file;        /* likewise, in a file */
    char *appnum;           /* what MPI_APPNUM is to say, or NULL for the app's index in the job */
    struct strings info;    /* of a request to spawn: key, value, key, value... */
    struct strings psets;   /* the process sets that its ranks are in */
    struct strings binding; /* settings for policy_parse */
    uint32_t bcast;         /* 0, or 1 more than its program's index in the first job's list */
    bool wdir_is_optional;  /* a node that lacks it uses the home directory */
};

/* Each proxy works out its own bindings from this and its apps' settings. */
struct binding_spec {
    bool needs_topology;     /* if not, no rank is bound */
    struct strings of_nodes; /* by node: a -bind-to value from the hostfile, or "" */
    struct strings of_ranks; /* by rank: slots from a rank file; or empty */
    bool report;
};

/* The same for all jobs of a run. */
struct pmix_spec {
    char *secret;     /* 128 random bits in hex, which make the namespaces unguessable */
    char *fabric_key; /* another 128, as Open MPI spells them */
    char *library;    /* the libpmix to serve with, or NULL */
    bool eager;
};

/* What is done so that ranks write each line at once. */
enum buffering {
    BUFFERING_DEFAULT, /* for Open MPI's programs, whose library does nothing about it */
    BUFFERING_LINES,   /* for every program */
    BUFFERING_UNCHANGED,
};

/* The same for all jobs of a run. */
struct output_spec {
    enum buffering buffering;
    bool merge_stderr; /* into stdout */
    bool raw;          /* unfinished lines are not held */
};

#define POOL_SPEC_NO_GPU_THERE "-"

/* What a pool has granted to the first job, and so to those that it spawns. Zero outside a pool. */
struct pool_spec {
    struct strings cpus;        /* by node, such as "0-1,8-9" */
    struct strings gpus;        /* by node, such as "2,3", "" or POOL_SPEC_NO_GPU_THERE */
    bool is_pretended;          /* the CPUs are those of another machine's topology */
    struct strings changed_env; /* the entries of the pool's environment that mpiexec's lacks */
    uint32_t lease_fd; /* which a forked proxy inherits and holds, so that it outlasts mpiexec */
};

/* Only a first job has this. */
struct ml_spec {
    bool enabled;    /* by --ml-env */
    char *interface; /* -iface, or NULL */
    char *ports;     /* --port-range, or NULL */
};

struct job_spec {
    uint32_t id;
    char *name;         /* as PMI clients know it */
    char *parent_name;  /* of the job that spawned this one, or NULL */
    struct proc parent; /* the rank that did */
    struct app *apps;
    size_t app_count;
    struct rankmap map;
    struct namelist node_names; /* by node */
    struct binding_spec binding;
    struct pmix_spec pmix;
    struct pool_spec pool;
    struct ml_spec ml;
    struct bcast_program *bcast; /* only a first job has any */
    uint32_t bcast_count;
    struct idset stdin_ranks;
    struct output_spec output;
    struct strings limits; /* for limits_apply */
    enum dialect dialect;  /* the same for all jobs of a run */
    bool hide_host_name;
    bool open_mpi_variables; /* whatever the program is linked with */
    bool embedded_mpi;       /* our own MPI library takes the place of the program's */
    bool no_crash_stacks;    /* ranks get no module that catches a crash */
    bool simulated;          /* by --simulate: the ranks' clocks give simulated time */
    bool dry_run;            /* proxies report the bindings, and start nothing */
    bool reported;           /* proxies send what --report needs */
    bool profiled;           /* ranks count their MPI calls */
    bool held;               /* ranks stop before their first instruction, until a SIGCONT */
    struct strings env;      /* of mpiexec */
    struct strings preput;   /* key, value, key, value... stored before the ranks start */
    bool pmi_port;           /* ranks connect to a port, and inherit no socket */
    uint32_t client_port;    /* not 0: the one rank is already running, and listens here */
};

struct job_spec *job_spec_create(void);
void job_spec_destroy(struct job_spec *spec);

/* Each result is valid until the next of its kind is added. */
struct app *job_spec_add_app(struct job_spec *spec);
struct bcast_program *job_spec_add_bcast(struct job_spec *spec);

/* The value that APP's `env` gives the variable NAME, or NULL. */
const char *app_variable(const struct app *app, const char *name);

void job_spec_preput(struct job_spec *spec, const char *key, const char *value);
const char *job_spec_preput_value(const struct job_spec *spec, const char *key); /* or NULL */
uint32_t job_spec_appnum(const struct job_spec *spec, uint32_t rank);

/* Whether the map covers exactly the ranks of the apps, and all that a start needs is there. */
bool job_spec_is_complete(const struct job_spec *spec);

/* A job's PMIx namespace. Any job of the run will do for SPEC. */
#define JOB_SERVERS UINT32_MAX /* stands for the proxies themselves */
struct job_namespace {
    char text[64];
};

struct job_namespace job_namespace(const struct job_spec *spec, uint32_t job);
bool job_of_namespace(const struct job_spec *spec, const char *text, uint32_t *job);

void job_spec_pack(struct buffer *out, const struct job_spec *spec);
struct job_spec *job_spec_unpack(struct bytes packed); /* NULL if malformed */
uint32_t job_spec_packed_id(struct bytes packed);
