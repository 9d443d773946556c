#include "mpiexec/diagnosis/mpir.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <stdlib.h>

/* The names and types are the interface's. mpir.exports keeps the names in a stripped program. */
typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum {
    MPIR_NULL,
    MPIR_DEBUG_SPAWNED,
    MPIR_DEBUG_ABORTING,
};

volatile int MPIR_being_debugged;
volatile int MPIR_debug_state;
const char *volatile MPIR_debug_abort_string;
MPIR_PROCDESC *volatile MPIR_proctable;
volatile int MPIR_proctable_size;

/* Only their presence counts: we are no rank, we hold the ranks before main, and we release them
 * whether or not the debugger has attached to them. */
int MPIR_i_am_starter = 1;
int MPIR_acquired_pre_main = 1;
int MPIR_partial_attach_ok = 1;

void MPIR_Breakpoint(void);

static MPIR_PROCDESC *table;
static struct strings programs;

/* The barrier keeps the call, and has everything in memory by then. */
__attribute__((noinline, used)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory");
}

bool mpir_is_debugged(void)
{
    return MPIR_being_debugged;
}

static const char *keep_program(const char *program)
{
    for (size_t i = programs.count; i > 0; i--) {
        if (text_equal(programs.items[i - 1], program))
            return programs.items[i - 1];
    }
    strings_add(&programs, program);
    return programs.items[programs.count - 1];
}

void mpir_add(uint32_t size, uint32_t rank, const char *host, const char *program, uint32_t pid)
{
    if (!table)
        table = memory_zeroed(size, sizeof *table);
    table[rank] = (MPIR_PROCDESC){host, keep_program(program), (int)pid};
}

void mpir_publish(uint32_t size)
{
    MPIR_proctable = table;
    MPIR_proctable_size = (int)size;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    MPIR_Breakpoint();
}

void mpir_announce_abort(const char *why)
{
    MPIR_debug_abort_string = why;
    MPIR_debug_state = MPIR_DEBUG_ABORTING;
    MPIR_Breakpoint();
}

void mpir_forget(void)
{
    MPIR_proctable_size = 0;
    MPIR_proctable = NULL;
    MPIR_debug_abort_string = NULL;
    MPIR_debug_state = MPIR_NULL;
    free(table);
    table = NULL;
    strings_free(&programs);
}
