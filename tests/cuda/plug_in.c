/* A module that lets a case act while dlopen holds the loader's lock. */
#include <signal.h>

__attribute__((constructor)) static void call_the_case(void)
{
    raise(SIGUSR1);
}
