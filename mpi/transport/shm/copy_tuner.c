#include "mpi/transport/shm/copy_tuner.h"

#include <stdbool.h>

enum {
    SMALLEST_CLASS = 16 << 10,
    CLASS_FACTOR = 4,
    /* The first transfers also pay for page faults, which go on for longer in the queues. */
    FIRST_DIRECT_TRIALS = 2,
    FIRST_TRIALS = 8,
    /* Retrials add about one part in this many to the total time. */
    RETRIAL_SHARE = 64,
    RETRIAL_INTERVAL_MIN = 16,
    RETRIAL_INTERVAL_MAX = 1024,
};

static struct copy_record *record_for(struct copy_tuner *tuner, size_t size)
{
    int class = 0;
    for (size_t limit = SMALLEST_CLASS; size > limit && class < COPY_SIZE_CLASSES - 1; class ++)
        limit *= CLASS_FACTOR;
    return &tuner->records[class];
}

static uint32_t retrial_interval(float best, float worst)
{
    float interval = best > 0 ? RETRIAL_SHARE * (worst / best - 1) : 0;
    if (interval < RETRIAL_INTERVAL_MIN)
        return RETRIAL_INTERVAL_MIN;
    return interval > RETRIAL_INTERVAL_MAX ? RETRIAL_INTERVAL_MAX : (uint32_t)interval;
}

enum copy_path copy_tuner_choose(struct copy_tuner *tuner, size_t size)
{
    struct copy_record *record = record_for(tuner, size);
    uint32_t choice = record->choices++;
    if (choice < FIRST_TRIALS)
        return choice < FIRST_DIRECT_TRIALS ? COPY_PATH_DIRECT : COPY_PATH_QUEUES;
    bool queues_win = record->cost[COPY_PATH_QUEUES] <= record->cost[COPY_PATH_DIRECT];
    enum copy_path winner = queues_win ? COPY_PATH_QUEUES : COPY_PATH_DIRECT;
    enum copy_path loser = queues_win ? COPY_PATH_DIRECT : COPY_PATH_QUEUES;
    if (choice - record->last_retrial < retrial_interval(record->cost[winner], record->cost[loser]))
        return winner;
    record->last_retrial = choice;
    return loser;
}

/* A delay, such as a lost CPU, only ever adds time. So good news counts at once, and bad news
 * has to come several times. */
void copy_tuner_record(struct copy_tuner *tuner, size_t size, enum copy_path path,
                       int64_t nanoseconds)
{
    float *cost = &record_for(tuner, size)->cost[path];
    float seen = (float)nanoseconds / (float)size;
    float limit = *cost * 1.25F;
    *cost = *cost > 0 && seen > limit ? limit : seen;
}
