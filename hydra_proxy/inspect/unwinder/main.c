/* unwinder: prints the stack of one thread, a frame on each line. It is a program of its own so
 * that the proxy neither loads libdw nor waits for it.
 *
 *     unwinder PID                               the main thread's functions, for an inspection
 *     unwinder PID THREAD PTHREAD HANDLERS       a crash, with lines
 *
 * HANDLERS is how many signal handlers, at most, have been entered since the crash. */
#include "base/retry.h"
#include "base/text.h"
#include "hydra_proxy/inspect/unwinder/python.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    ADDRESSES_MAX = 1024,
    FRAMES_SHOWN = 32,
};

struct walk {
    unsigned long handlers;
    bool follows_trampoline;
    bool has_begun;
    Dwarf_Addr addresses[ADDRESSES_MAX];
    size_t count;
};

static int fail(const char *what, const char *why)
{
    fprintf(stderr, "%s: %s\n", what, why);
    return 1;
}

/* Besides the innermost frame, libdw marks the kernel's trampoline for a signal and the frame that
 * the signal interrupted. Any other address is one to return to, and may be on the next line. */
static int visit(Dwfl_Frame *frame, void *arg)
{
    struct walk *walk = arg;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    bool was_interrupted = is_exact && walk->follows_trampoline;
    walk->follows_trampoline = is_exact && walk->has_begun && !was_interrupted;
    walk->has_begun = true;
    if (was_interrupted && walk->handlers > 0) {
        walk->handlers--;
        walk->count = 0;
    }
    walk->addresses[walk->count++] = is_exact ? address : address - 1;
    return walk->count < ADDRESSES_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Unlike PTRACE_ATTACH, this sends no SIGSTOP that would stay if we were killed. Returns a signal
 * that the thread was about to get, or 0; or -1. */
static int stop_thread(pid_t thread)
{
    int status;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) < 0 ||
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) < 0 ||
        RETRY_ON_EINTR(waitpid(thread, &status, __WALL)) < 0)
        return -1;
    return WIFSTOPPED(status) && status >> 16 == 0 ? WSTOPSIG(status) : 0;
}

/* What lies outside main, or the interpreter's loop where Python's own lines follow, says nothing.
 */
static void name_frames(struct frames *frames, Dwfl *dwfl, const struct walk *walk, bool with_lines,
                        bool has_python)
{
    for (size_t i = 0; i < walk->count && frames->count < FRAMES_KEPT; i++) {
        size_t before = frames->count;
        frames_add_address(frames, dwfl, walk->addresses[i], with_lines);
        const char *function = frames->items[frames->count - 1].function;
        if (before > 0 && (text_after(function, "__libc_start") ||
                           (has_python && text_after(function, "_PyEval_EvalFrame")))) {
            frames->count = before;
            return;
        }
        if (text_equal(function, "main"))
            return;
    }
}

static void print_with_lines(const struct frames *frames, size_t *number)
{
    for (size_t i = 0; i < frames->count && i < FRAMES_SHOWN; i++) {
        const struct stack_frame *frame = &frames->items[i];
        printf("#%-2zu %s", (*number)++, text_excerpt(bytes_of(frame->function)).text);
        printf(" at %s%s\n", text_excerpt(bytes_of(frame->place)).text,
               frame->calls > 1 ? ", recursively" : "");
    }
    if (frames->count > FRAMES_SHOWN)
        printf("...\n");
}

/* In a Python program, its lines say more than the glue between them and the innermost call. */
static void print_functions(const struct frames *native, const struct frames *python)
{
    size_t number = 0;
    for (size_t i = 0; i < native->count; i++) {
        const char *function = native->items[i].function;
        if (!python->count || i == 0 || text_after(function + (*function == 'P'), "MPI_") ||
            text_after(function, "ompi_mpi_"))
            printf("#%zu %s\n", number++, function);
    }
    for (size_t i = 0; i < python->count; i++)
        printf("#%zu %s %s\n", number++, python->items[i].place, python->items[i].function);
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    static struct walk walk;
    static struct frames native;
    static struct frames python;
    bool is_crash = argc == 5;
    if (argc != 2 && !is_crash)
        return fail("unwinder", "only hydra_proxy starts this program");
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    pid_t thread = is_crash ? (pid_t)strtol(argv[2], NULL, 10) : pid;
    walk.handlers = is_crash ? strtoul(argv[4], NULL, 10) : 0;

    int pending = stop_thread(thread);
    if (pending < 0)
        return fail("ptrace", strerror(errno));
    Dwfl *dwfl = dwfl_begin(&callbacks);
    if (dwfl && dwfl_linux_proc_report(dwfl, pid) == 0 && dwfl_report_end(dwfl, NULL, NULL) == 0 &&
        dwfl_linux_proc_attach(dwfl, pid, true) == 0) {
        dwfl_getthread_frames(dwfl, thread, visit, &walk);
        python_add_frames(&python, dwfl, pid, is_crash ? strtoull(argv[3], NULL, 10) : 0);
    }
    ptrace(PTRACE_DETACH, thread, NULL, (long)pending);
    if (walk.count == 0)
        return fail("libdw", dwfl_errmsg(-1));

    name_frames(&native, dwfl, &walk, is_crash, python.count > 0);
    size_t number = 0;
    if (is_crash) {
        print_with_lines(&native, &number);
        print_with_lines(&python, &number);
    } else {
        print_functions(&native, &python);
    }
    return 0;
}
