/* shmem_ring: each OpenSHMEM process writes to the next, and prints "RANK SIZE WHAT_IT_GOT". */
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    shmem_init();
    int rank = shmem_my_pe();
    int size = shmem_n_pes();
    int *inbox = shmem_malloc(sizeof *inbox);
    shmem_int_p(inbox, rank, (rank + 1) % size);
    shmem_barrier_all();
    printf("%d %d %d\n", rank, size, *inbox);
    shmem_free(inbox);
    shmem_finalize();
    return 0;
}
