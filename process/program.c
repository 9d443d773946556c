#include "process/program.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 256, /* as much as the kernel reads of a #! line */
    SCRIPT_READ = 32 << 10,
    SECTIONS_READ = 48,
    STRINGS_MAX = 16 << 20,
};

static int check_runnable(const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return -1;
    if (S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    return access(path, X_OK);
}

static char *find_by_path(const char *name, const char *wdir, struct error *err)
{
    char *path = name[0] == '/' ? text_copy(name) : text_format("%s/%s", wdir, name);
    if (check_runnable(path) == 0)
        return path;
    int cause = errno == ENOENT || errno == ENOTDIR ? ENOENT : EACCES;
    error_from_errno(err, "cannot run %s", name);
    if (cause == ENOENT && name[0] != '/')
        error_advise(err, "the working directory is %s", wdir);
    free(path);
    errno = cause;
    return NULL;
}

static char *join(const char *wdir, struct bytes directory, const char *name)
{
    int len = (int)directory.len;
    if (len > 0 && directory.data[0] == '/')
        return text_format("%.*s/%s", len, directory.data, name);
    return text_format("%s/%.*s/%s", wdir, len, directory.data, name);
}

char *program_find(const char *name, const char *search, const char *wdir, struct error *err)
{
    if (strchr(name, '/'))
        return find_by_path(name, wdir, err);

    int cause = ENOENT;
    error_set(err, "cannot find the program '%s' in PATH", name);
    for (struct bytes rest = bytes_of(search); rest.len > 0;) {
        char *path = join(wdir, bytes_split(&rest, ':'), name);
        if (check_runnable(path) == 0)
            return path;
        if (errno == EACCES && access(path, F_OK) == 0 && cause == ENOENT) {
            cause = EACCES;
            error_set(err, "cannot run %s: %s", path, strerror(cause));
        }
        free(path);
    }
    errno = cause;
    return NULL;
}

char *program_find_in_path(const char *name, struct error *err)
{
    const char *search = getenv("PATH");
    return program_find(name, search ? search : "/usr/bin:/bin", ".", err);
}

char *program_search_path(const char *first, const char *path)
{
    return text_format("%s%s%s:.", first ? first : "", first ? ":" : "",
                       path && *path ? path : "/usr/bin:/bin");
}

char *program_own_path(struct error *err)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) {
        error_from_errno(err, "cannot read /proc/self/exe");
        return NULL;
    }
    return text_copy(self);
}

char *program_own_directory(struct error *err)
{
    char *path = program_own_path(err);
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}

static struct bytes read_first_line(const char *path, char head[HEAD_SIZE])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return bytes_of("");
    ssize_t got = read(fd, head, HEAD_SIZE);
    close(fd);
    return bytes_split(&(struct bytes){head, got < 0 ? 0 : (size_t)got}, '\n');
}

static bool is_interpreter_line(struct bytes line)
{
    return line.len >= 2 && memcmp(line.data, "#!", 2) == 0;
}

bool program_is_bare_script(const char *path)
{
    char head[HEAD_SIZE];
    struct bytes line = read_first_line(path, head);
    return !memchr(line.data, '\0', line.len) && !is_interpreter_line(line);
}

bool program_has_other_word_size(const char *path)
{
    char head[HEAD_SIZE];
    struct bytes line = read_first_line(path, head);
    return line.len > EI_CLASS && bytes_start_with(line, ELFMAG) &&
           line.data[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32);
}

/* The string table that is loaded with the program, which has the names of its libraries. */
static bool find_dynamic_strings(int fd, ElfW(Shdr) * section)
{
    ElfW(Ehdr) header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    ElfW(Shdr) sections[SECTIONS_READ];
    ssize_t got = pread(fd, sections, sizeof sections, (off_t)header.e_shoff);
    for (size_t i = 0; got > 0 && i < (size_t)got / sizeof *sections && i < header.e_shnum; i++) {
        *section = sections[i];
        if (section->sh_type == SHT_STRTAB && section->sh_flags & SHF_ALLOC)
            return section->sh_size <= STRINGS_MAX;
    }
    return false;
}

void program_read_names(const char *path, struct buffer *names)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ElfW(Shdr) section;
    if (find_dynamic_strings(fd, &section)) {
        ssize_t got = pread(fd, buffer_reserve(names, section.sh_size), section.sh_size,
                            (off_t)section.sh_offset);
        buffer_resize(names, got < 0 ? 0 : (size_t)got);
    }
    close(fd);
}

void program_read_script(const char *path, struct buffer *text)
{
    /* Even opening a pipe or a device may have effects. */
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t got = read(fd, buffer_reserve(text, SCRIPT_READ), SCRIPT_READ);
    close(fd);
    bool is_text = got > 0 && !memchr(text->data, '\0', (size_t)got);
    buffer_resize(text, is_text ? (size_t)got : 0);
}

bool program_uses(const char *path, const char *name)
{
    struct buffer names = {0};
    program_read_names(path, &names);
    bool uses = names.len > 0 && memmem(names.data, names.len, name, strlen(name) + 1);
    buffer_free(&names);
    return uses;
}

int program_explain_missing(const char *path, struct error *err)
{
    char head[HEAD_SIZE];
    struct bytes line = read_first_line(path, head);
    if (!is_interpreter_line(line))
        return error_set(err, "cannot run %s: the dynamic loader that it names is missing", path);
    if (line.data[line.len - 1] == '\r')
        return error_set(err, "cannot run %s: it has Windows (CRLF) line endings", path);
    return error_set(err, "cannot run %s: its interpreter, %s, is missing", path,
                     text_excerpt(bytes_after(line, 2)).text);
}
