#include "mpi/init/line_buffering.h"

#include "process/line_buffer.h"

#include <dlfcn.h>

__attribute__((constructor)) static void prepare_stdio(void)
{
    line_buffer_stdout();
}

/* It binds no name, since it runs in the user's main module. */
static int reconfigure_stdout(void *run_simple_string)
{
    int (*run)(const char *code) = run_simple_string;
    run("try: __import__('sys').__stdout__.reconfigure(line_buffering=True)\n"
        "except Exception: pass\n");
    return 0;
}

/* The caller may not hold the interpreter's lock, which a pending call does not need. */
void line_buffering_tell_python(void)
{
    int (*is_initialized)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    if (!is_initialized || !is_initialized())
        return;
    int (*add_call)(int (*call)(void *), void *arg) = dlsym(RTLD_DEFAULT, "Py_AddPendingCall");
    void *run = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
    if (add_call && run)
        add_call(reconfigure_stdout, run);
}
