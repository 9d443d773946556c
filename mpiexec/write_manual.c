/* Run by make: prints the OPTIONS section of the manual page. */
#include "mpiexec/help.h"

int main(void)
{
    help_write_manual(stdout);
    return fflush(stdout) != 0;
}
