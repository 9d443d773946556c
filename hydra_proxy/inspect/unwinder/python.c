#include "hydra_proxy/inspect/unwinder/python.h"

#include "base/text.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): the addresses are those of another process. */

enum {
    DUMP_SECONDS = 2,
    THREAD_STATE_WORDS = 32, /* among which every version has the thread's pthread_t */
};

struct interpreter {
    const char *file;
    void *(*main_interpreter)(void);
    uintptr_t *(*first_thread)(void *interpreter);
    uintptr_t *(*next_thread)(uintptr_t *thread);
    void (*dump_traceback)(int fd, uintptr_t *thread);
};

static int rank_memory;
static uintptr_t page_size;

static void *find_function(Dwfl_Module *module, const char *wanted)
{
    for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_shndx != SHN_UNDEF && text_equal(name, wanted))
            return (void *)(uintptr_t)address;
    }
    return NULL;
}

static int look_in_module(Dwfl_Module *module, void **data UNUSED, const char *path,
                          Dwarf_Addr start UNUSED, void *arg)
{
    struct interpreter *python = arg;
    if (!strstr(text_basename(path), "python"))
        return DWARF_CB_OK;
    *python = (struct interpreter){
        path,
        find_function(module, "PyInterpreterState_Main"),
        find_function(module, "PyInterpreterState_ThreadHead"),
        find_function(module, "PyThreadState_Next"),
        find_function(module, "_Py_DumpTraceback"),
    };
    bool has_all = python->main_interpreter && python->first_thread && python->next_thread &&
                   python->dump_traceback;
    return has_all ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static void copy(char *start, size_t size)
{
    if (mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC) < 0 ||
        pread(rank_memory, start, size, (off_t)(uintptr_t)start) <= 0)
        _exit(1);
    __builtin___clear_cache(start, start + size);
}

/* Pages are copied as they are touched, since a rank may have hundreds of gigabytes. */
static void copy_page(int number UNUSED, siginfo_t *info, void *context UNUSED)
{
    static char *last;
    char *page = (char *)((uintptr_t)info->si_addr & ~(page_size - 1));
    if (page == last)
        _exit(1);
    copy(page, page_size);
    last = page;
}

/* False if we use one of the rank's addresses ourselves, as we do where they are not randomised. */
static bool reserve_addresses(char *maps, const char *interpreter_file)
{
    for (char *line; (line = strsep(&maps, "\n")) && *line;) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);
        uintptr_t end = strtoul(rest + 1, &rest, 16);
        bool is_private_data = rest[1] == 'r' && rest[4] == 'p';
        if (!is_private_data || strstr(rest, " [v"))
            continue;
        if (mmap((void *)start, end - start, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0) != (void *)start)
            return false;
        /* Its literals go to write() untouched, and a system call's fault is no signal. */
        if (rest[2] != 'w' && strstr(rest, interpreter_file))
            copy((char *)start, end - start);
    }
    return true;
}

/* The main thread is the oldest, and so the last. */
static uintptr_t *find_thread(const struct interpreter *python, uint64_t pthread)
{
    void *interpreter = python->main_interpreter();
    uintptr_t *thread = interpreter ? python->first_thread(interpreter) : NULL;
    for (; thread; thread = python->next_thread(thread)) {
        if (!pthread && !python->next_thread(thread))
            return thread;
        for (size_t i = 0; pthread && i < THREAD_STATE_WORDS; i++) {
            if (thread[i] == pthread)
                return thread;
        }
    }
    return NULL;
}

static void dump_from_copy(const struct interpreter *python, char *maps, uint64_t pthread, int fd)
{
    alarm(DUMP_SECONDS);
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = copy_page, .sa_flags = SA_SIGINFO},
              NULL);
    uintptr_t *thread = reserve_addresses(maps, python->file) ? find_thread(python, pthread) : NULL;
    if (thread)
        python->dump_traceback(fd, thread);
}

/* Such as:   File "/home/me/app.py", line 7 in solve */
static void add_line(struct frames *frames, struct bytes line)
{
    if (!bytes_start_with(line, "  File \""))
        return;
    bytes_split(&line, '"');
    char *file = text_from_bytes(bytes_split(&line, '"'));
    if (bytes_start_with(line, ", line ")) {
        line = bytes_after(line, strlen(", line "));
        struct bytes number = bytes_split(&line, ' ');
        bytes_split(&line, ' ');
        frames_add(frames, text_from_bytes(line),
                   text_format("%s:%.*s", text_basename(file), (int)number.len, number.data));
    }
    free(file);
}

void python_add_frames(struct frames *frames, Dwfl *dwfl, pid_t pid, uint64_t pthread)
{
    struct interpreter python;
    int ends[2];
    if (dwfl_getmodules(dwfl, look_in_module, &python, 0) <= 0 || pipe(ends) < 0)
        return;
    char *path = text_format("/proc/%d/mem", pid);
    rank_memory = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    struct buffer maps = procfs_read("/proc/%d/maps", pid);
    pid_t child = fork();
    if (child == 0) {
        dump_from_copy(&python, maps.data, pthread, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    struct buffer dump = {0};
    buffer_read_all(&dump, ends[0]);
    waitpid(child, NULL, 0);
    for (struct bytes rest = buffer_bytes(&dump); rest.len > 0;)
        add_line(frames, bytes_split(&rest, '\n'));
    buffer_free(&dump);
    buffer_free(&maps);
}

/* NOLINTEND(performance-no-int-to-ptr) */
