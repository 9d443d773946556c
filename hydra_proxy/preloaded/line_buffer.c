/* The module that is preloaded into a program which is linked with Open MPI. */
#include "process/line_buffer.h"

#include "hydra_proxy/preloaded/preload_list.h"

__attribute__((constructor)) static void prepare(void)
{
    line_buffer_stdout();
    preload_list_leave("/line_buffer.so");
}
