#include "mpiexec/options/mca_files.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/hostfile.h"
#include "bootstrap/hosts/textfile.h"
#include "mpiexec/options/options.h"
#include "mpiexec/options/shell_words.h"
#include "process/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Takes over PATH. */
static void add_if_readable(struct strings *paths, char *path)
{
    if (access(path, R_OK) == 0)
        strings_add(paths, path);
    free(path);
}

char *mca_files_site_directory(void)
{
    struct error ignored;
    char *tool = program_find_in_path("ompi_info", &ignored);
    if (!tool)
        return NULL;
    *strrchr(tool, '/') = '\0';
    bool is_system = text_equal(tool, "/usr/bin") || text_equal(tool, "/bin");
    char *directory = is_system ? text_copy("/etc/openmpi") : text_format("%s/../etc", tool);
    free(tool);
    return directory;
}

/* Open MPI installs these files with nothing but comments in them. */
char *mca_files_site_hostfile(const char *site)
{
    static const char *const names[] = {"openmpi-default-hostfile", "prte-default-hostfile"};
    for (size_t i = 0; i < COUNT_OF(names) && site; i++) {
        char *path = text_format("%s/%s", site, names[i]);
        struct hostlist hosts = {0};
        struct error ignored;
        hostfile_read(&hosts, path, &ignored);
        bool has_hosts = hosts.count > 0;
        hostlist_free(&hosts);
        if (has_hosts)
            return path;
        free(path);
    }
    return NULL;
}

void mca_files_list_defaults(const char *site, struct strings *paths)
{
    const char *named = getenv("OMPI_MCA_mca_base_param_files");
    if (named) {
        for (struct bytes rest = bytes_of(named); rest.len > 0;)
            add_if_readable(paths, text_from_bytes(bytes_split(&rest, ',')));
        return;
    }
    if (site) {
        add_if_readable(paths, text_format("%s/openmpi-mca-params.conf", site));
        add_if_readable(paths, text_format("%s/prte-mca-params.conf", site));
    }
    const char *home = getenv("HOME");
    if (home) {
        add_if_readable(paths, text_format("%s/.openmpi/mca-params.conf", home));
        add_if_readable(paths, text_format("%s/.prte/mca-params.conf", home));
    }
}

/* Returns how many WORDS the option at their front took, or -1. */
static int parse_option(char *const *words, struct strings *entries, struct error *err)
{
    struct bytes name = bytes_of(words[0]);
    int taken = -1;
    if (words[1] && options_spell("-x", name))
        taken = parse_export(entries, words + 1, err);
    else if (words[1] && options_spell("--mca", name))
        taken = parse_mca(entries, words + 1, err);
    else
        error_set(err, "'%s' is neither -x nor --mca with a value", text_excerpt(name).text);
    return taken < 0 ? -1 : taken + 1;
}

static int parse_options(const char *line, struct strings *entries, struct error *err)
{
    struct strings words = {0};
    int taken = shell_words_split(line, &words, err);
    for (size_t i = 0; i < words.count && taken >= 0; i += (size_t)taken)
        taken = parse_option(words.items + i, entries, err);
    strings_free(&words);
    return taken < 0 ? -1 : 0;
}

/* Open MPI passes over a line that it cannot read, so a file of the site may well have one. */
static int parse_line(void *entries, char *line, size_t number UNUSED, struct error *err)
{
    if (line[0] == '-')
        return parse_options(line, entries, err);
    size_t name_len = strcspn(line, " \t=");
    const char *equals = line + name_len + strspn(line + name_len, " \t");
    if (*equals == '=')
        strings_adopt(entries, text_format("OMPI_MCA_%.*s=%s", (int)name_len, line,
                                           equals + 1 + strspn(equals + 1, " \t")));
    return 0;
}

int mca_files_parse(struct bytes text, const char *path, struct strings *entries, struct error *err)
{
    return textfile_parse_verbatim(text, path, parse_line, entries, err);
}

int mca_files_read(const char *path, struct strings *entries, struct error *err)
{
    struct buffer text = {0};
    int result = textfile_read(&text, path, "file of MCA parameters", err);
    if (result == 0)
        result = mca_files_parse(buffer_bytes(&text), path, entries, err);
    buffer_free(&text);
    return result;
}
