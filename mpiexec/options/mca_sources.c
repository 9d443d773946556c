#include "mpiexec/options/mca_sources.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/options/mca_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The parameter that ENTRY, which is NAME=VALUE, sets; or NULL. */
static const struct mca_parameter *parameter_of(const char *entry)
{
    const char *name = text_after(entry, "OMPI_MCA_");
    if (!name)
        name = text_after(entry, "PRTE_MCA_");
    return name && strchr(name, '=') ? mca_find((struct bytes){name, strcspn(name, "=")}) : NULL;
}

bool mca_sources_in_environment(void)
{
    for (char **entry = environ; *entry; entry++) {
        const struct mca_parameter *parameter = parameter_of(*entry);
        if (parameter && !mca_is_unset(parameter, strchr(*entry, '=') + 1))
            return true;
    }
    return false;
}

static void free_setting(struct mca_setting *setting)
{
    free(setting->value);
    free(setting->source);
}

static void forget(struct mca_sources *sources, const struct mca_parameter *parameter)
{
    size_t kept = 0;
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->settings[i].parameter == parameter)
            free_setting(&sources->settings[i]);
        else
            sources->settings[kept++] = sources->settings[i];
    }
    sources->count = kept;
}

/* FILE is where ENTRIES, which may be NULL, come from; or NULL. */
static void add_all(struct mca_sources *sources, char *const *entries, const char *file,
                    enum mca_origin origin)
{
    for (; entries && *entries; entries++) {
        const struct mca_parameter *parameter = parameter_of(*entries);
        if (!parameter)
            continue;
        /* Only in the environment has the user written the prefix. */
        const char *name = *entries + (origin == MCA_FROM_ENVIRONMENT ? 0 : strlen("OMPI_MCA_"));
        int len = (int)strcspn(name, "=");
        forget(sources, parameter);
        sources->settings =
            memory_grow(sources->settings, sources->count, sizeof *sources->settings);
        sources->settings[sources->count++] = (struct mca_setting){
            .parameter = parameter,
            .value = text_copy(name + len + 1),
            .source = text_format("%.*s%s%s", len, name, file ? " in " : "", file ? file : ""),
            .origin = origin,
        };
    }
}

static void add_site_hostfile(struct mca_sources *sources, const char *site)
{
    char *path = mca_files_site_hostfile(site);
    if (!path)
        return;
    char *entries[] = {text_format("OMPI_MCA_orte_default_hostfile=%s", path), NULL};
    add_all(sources, entries, site, MCA_FROM_FILE);
    free(entries[0]);
    free(path);
}

static int add_default_files(struct mca_sources *sources, struct error *err)
{
    struct strings paths = {0};
    char *site = mca_files_site_directory();
    add_site_hostfile(sources, site);
    mca_files_list_defaults(site, &paths);
    free(site);
    int result = 0;
    for (size_t i = 0; i < paths.count && result == 0; i++) {
        struct strings entries = {0};
        result = mca_files_read(paths.items[i], &entries, err);
        add_all(sources, entries.items, paths.items[i], MCA_FROM_FILE);
        strings_free(&entries);
    }
    strings_free(&paths);
    return result;
}

static bool is_beaten_by_environment(const char *entry)
{
    char *name = text_from_bytes((struct bytes){entry, strcspn(entry, "=")});
    bool is_beaten = strstr(name, "_MCA_") && getenv(name);
    free(name);
    return is_beaten;
}

static int add_tune_file(struct mca_sources *sources, const char *path, struct error *err)
{
    struct strings entries = {0};
    int result = mca_files_read(path, &entries, err);
    add_all(sources, entries.items, path, MCA_FROM_FILE);
    for (size_t i = 0; i < entries.count; i++) {
        if (!is_beaten_by_environment(entries.items[i]))
            strings_add(&sources->for_ranks, entries.items[i]);
    }
    strings_free(&entries);
    return result;
}

int mca_sources_gather(struct mca_sources *sources, const struct job_config *config,
                       struct error *err)
{
    bool is_open_mpi = config->dialect == DIALECT_OPEN_MPI;
    if (is_open_mpi && add_default_files(sources, err) < 0)
        return -1;
    for (size_t i = 0; i < config->tune_files.count; i++) {
        if (add_tune_file(sources, config->tune_files.items[i], err) < 0)
            return -1;
    }
    add_all(sources, environ, NULL, MCA_FROM_ENVIRONMENT);
    add_all(sources, config->all.env.items, NULL, MCA_FROM_COMMAND_LINE);
    for (size_t i = 0; i < config->segment_count; i++)
        add_all(sources, config->segments[i].env.items, NULL, MCA_FROM_COMMAND_LINE);
    for (const struct mca_parameter *each = mca_parameters; each->names && !is_open_mpi; each++) {
        if (each->refusal)
            forget(sources, each);
    }
    return 0;
}

int mca_sources_apply(const struct mca_sources *sources, enum mca_origin origin,
                      struct parser *parser, struct error *err)
{
    for (size_t i = 0; i < sources->count; i++) {
        const struct mca_setting *setting = &sources->settings[i];
        if (setting->origin == origin && mca_apply(parser, setting, err) < 0)
            return -1;
    }
    return 0;
}

void mca_sources_free(struct mca_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free_setting(&sources->settings[i]);
    free(sources->settings);
    strings_free(&sources->for_ranks);
}
