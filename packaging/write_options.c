/* Run by make: prints the option table for the manual page, or for bash's completion. */
#include "base/text.h"
#include "mpiexec/options/help.h"

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "bash"))
        help_write_spellings(stdout);
    else
        help_write_manual(stdout);
    return fflush(stdout) != 0;
}
