/* load_mpi LIBRARY...: loads each as an interpreter would, starts MPI through the last, and prints
 * "RANK" and the first word of its version. It knows no ABI, and so uses no handle. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *library = NULL;
    for (int i = 1; i < argc; i++) {
        library = dlopen(argv[i], RTLD_LAZY);
        if (!library)
            printf("%s\n", dlerror());
    }
    if (!library)
        return 2;
    int (*init)(void *, void *) = dlsym(library, "MPI_Init");
    int (*get_version)(char *, int *) = dlsym(library, "MPI_Get_library_version");
    int (*finalize)(void) = dlsym(library, "MPI_Finalize");
    char version[8192];
    int length;
    init(NULL, NULL);
    get_version(version, &length);
    printf("%s %.*s\n", getenv("PMI_RANK"), (int)strcspn(version, " \t\n"), version);
    return finalize();
}
