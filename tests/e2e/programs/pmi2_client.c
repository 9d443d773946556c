/* pmi2_client: uses Slurm's libpmi2, and prints "RANK SIZE" if every answer was right. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, const char *step)
{
    if (!holds) {
        fprintf(stderr, "pmi2_client: %s failed\n", step);
        exit(1);
    }
}

static void exchange(int rank, int size)
{
    char key[PMI2_MAX_KEYLEN];
    char value[PMI2_MAX_VALLEN];
    char found[PMI2_MAX_VALLEN];
    int length;
    snprintf(key, sizeof key, "key-%d", rank);
    snprintf(value, sizeof value, "a;b=%d", rank);
    check(PMI2_KVS_Put(key, value) == PMI2_SUCCESS, "put");
    check(PMI2_KVS_Fence() == PMI2_SUCCESS, "fence");
    for (int peer = 0; peer < size; peer++) {
        snprintf(key, sizeof key, "key-%d", peer);
        snprintf(value, sizeof value, "a;b=%d", peer);
        int result = PMI2_KVS_Get(NULL, PMI2_ID_NULL, key, found, sizeof found, &length);
        check(result == PMI2_SUCCESS && strcmp(found, value) == 0, "get");
    }
}

static void read_attributes(void)
{
    char value[PMI2_MAX_VALLEN];
    int found;
    int result = PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found);
    check(result == PMI2_SUCCESS && found, "job attribute");
    result = PMI2_Info_GetNodeAttr("absent", value, sizeof value, &found, 0);
    check(result == PMI2_SUCCESS && !found, "absent node attribute");
}

static void join_ring(int size)
{
    char left[PMI2_MAX_VALLEN];
    char right[PMI2_MAX_VALLEN];
    int position;
    int count;
    check(PMIX_Ring("link", &position, &count, left, right, sizeof left) == PMI2_SUCCESS, "ring");
    check(count == size && strcmp(left, "link") == 0 && strcmp(right, "link") == 0, "neighbours");
}

int main(void)
{
    int spawned;
    int size;
    int rank;
    int appnum;
    check(PMI2_Init(&spawned, &size, &rank, &appnum) == PMI2_SUCCESS, "init");
    exchange(rank, size);
    read_attributes();
    join_ring(size);
    check(PMI2_Finalize() == PMI2_SUCCESS, "finalize");
    printf("%d %d\n", rank, size);
    return 0;
}
