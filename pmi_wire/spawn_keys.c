#include "pmi_wire/spawn_keys.h"

#include "base/memory.h"
#include "base/text.h"

const struct spawn_key spawn_keys[] = {
    {SPAWN_KEY_HOSTS, "hosts", "pmix.host", "PMIX_HOST"},
    {SPAWN_KEY_HOSTS, "host", "pmix.host", ""},
    {SPAWN_KEY_ADDED_HOSTS, "add-host", "pmix.addhost", "PMIX_ADD_HOST"},
    {SPAWN_KEY_HOST_FILE, "machinefile", "pmix.hostfile", ""},
    {SPAWN_KEY_HOST_FILE, "hostfile", "pmix.hostfile", "PMIX_HOSTFILE"},
    {SPAWN_KEY_ADDED_HOST_FILE, "add-hostfile", "pmix.addhostfile", "PMIX_ADD_HOSTFILE"},
    {SPAWN_KEY_WDIR, "wdir", "pmix.wdir", "PMIX_WDIR"},
    {SPAWN_KEY_PATH, "path", "", ""},
    {SPAWN_KEY_VARIABLE, "env", "", "PMIX_ENVAR"},
    {SPAWN_KEY_VARIABLE, "", "pmix.envar.set", "PMIX_SET_ENVAR"},
    {SPAWN_KEY_MCA_PARAMETER, "ompi_param", "", ""},
    {SPAWN_KEY_MEMORY_KINDS, "mpi_memory_alloc_kinds", "", ""},
    {SPAWN_KEY_ERROR_HANDLER, "mpi_initial_errhandler", "", ""},
    {SPAWN_KEY_PROCESS_SET, "", "pmix.pset.nm", "PMIX_PSET_NAME"},
    {SPAWN_KEY_APPNUM, "appnum", "", ""},
    {SPAWN_KEY_SOFT, "soft", "", ""},
    {SPAWN_KEY_MAP_BY, "map_by", "pmix.mapby", "PMIX_MAPBY"},
    {SPAWN_KEY_RANK_BY, "rank_by", "pmix.rankby", "PMIX_RANKBY"},
    {SPAWN_KEY_BIND_TO, "bind_to", "pmix.bindto", "PMIX_BINDTO"},
    {SPAWN_KEY_PER_OBJECT, "ppr", "pmix.ppr", "PMIX_PPR"},
    {SPAWN_KEY_PER_NODE, "npernode", "", ""},
    {SPAWN_KEY_ONE_PER_NODE, "pernode", "", ""},

    {SPAWN_KEY_REFUSED, "arch", "", ""},
    {SPAWN_KEY_REFUSED, "file", "", ""},
    {SPAWN_KEY_REFUSED, "mapper", "pmix.mapper", "PMIX_MAPPER"},
    {SPAWN_KEY_REFUSED, "ompi_non_mpi", "pmix.nonpmi", "PMIX_NON_PMI"},
    {SPAWN_KEY_REFUSED, "ompi_prefix", "pmix.prefix", "PMIX_PREFIX"},
    {SPAWN_KEY_REFUSED, "ompi_preload_binary", "pmix.preloadbin", "PMIX_PRELOAD_BIN"},
    {SPAWN_KEY_REFUSED, "ompi_preload_files", "pmix.preloadfiles", "PMIX_PRELOAD_FILES"},
    {SPAWN_KEY_REFUSED, "ompi_stdin_target", "pmix.stdin", "PMIX_STDIN_TGT"},
    {SPAWN_KEY_REFUSED, "", "pmix.colproc", "PMIX_COLOCATE_PROCS"},
    {SPAWN_KEY_REFUSED, "", "pmix.cpulist", "PMIX_CPU_LIST"},
    {SPAWN_KEY_REFUSED, "", "pmix.cpuperproc", "PMIX_CPUS_PER_PROC"},
    {SPAWN_KEY_REFUSED, "", "pmix.dnl", "PMIX_DO_NOT_LAUNCH"},
    {SPAWN_KEY_REFUSED, "", "pmix.envar.add", "PMIX_ADD_ENVAR"},
    {SPAWN_KEY_REFUSED, "", "pmix.envar.appnd", "PMIX_APPEND_ENVAR"},
    {SPAWN_KEY_REFUSED, "", "pmix.envar.first", "PMIX_FIRST_ENVAR"},
    {SPAWN_KEY_REFUSED, "", "pmix.envar.prepnd", "PMIX_PREPEND_ENVAR"},
    {SPAWN_KEY_REFUSED, "", "pmix.envar.unset", "PMIX_UNSET_ENVAR"},
    {SPAWN_KEY_REFUSED, "", "pmix.fe.agnt", "PMIX_FORKEXEC_AGENT"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.dir", "PMIX_IOF_OUTPUT_TO_DIRECTORY"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.file", "PMIX_IOF_OUTPUT_TO_FILE"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.mrg", "PMIX_IOF_MERGE_STDERR_STDOUT"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.rank", "PMIX_IOF_RANK_OUTPUT"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.tag", "PMIX_IOF_TAG_OUTPUT"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.ts", "PMIX_IOF_TIMESTAMP_OUTPUT"},
    {SPAWN_KEY_REFUSED, "", "pmix.iof.xml", "PMIX_IOF_XML_OUTPUT"},
    {SPAWN_KEY_REFUSED, "", "pmix.nolocal", "PMIX_NO_PROCS_ON_HEAD"},
    {SPAWN_KEY_REFUSED, "", "pmix.noover", "PMIX_NO_OVERSUBSCRIBE"},
    {SPAWN_KEY_REFUSED, "", "pmix.ssncwd", "PMIX_SET_SESSION_CWD"},
};

const unsigned spawn_key_count = COUNT_OF(spawn_keys);

static bool asks_for_nothing(const struct spawn_key *key, const char *value)
{
    if (text_equal(key->attribute, "pmix.stdin"))
        return text_equal(value, "none");
    return (key->use == SPAWN_KEY_REFUSED || key->use == SPAWN_KEY_ONE_PER_NODE) &&
           !text_is_true(value);
}

const struct spawn_key *spawn_key_named(const char *name)
{
    for (unsigned i = 0; i < spawn_key_count && *name; i++) {
        const struct spawn_key *key = &spawn_keys[i];
        if (text_equal(key->name, name) || text_equal(key->attribute, name) ||
            text_equal(key->macro, name))
            return key;
    }
    return NULL;
}

const struct spawn_key *spawn_key_find(const char *name, const char *value)
{
    const struct spawn_key *key = spawn_key_named(name);
    return key && *value && !asks_for_nothing(key, value) ? key : NULL;
}
