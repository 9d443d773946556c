/* Reductions in which a member's partners are 1, 2, 4... places away. They need a power of two of
 * members, so first some neighbours merge: one of each such pair plays for both. */
#include "mpi/coll/messages/algorithms.h"

struct doubling {
    struct schedule *schedule;
    const struct team *team;
    const struct vectors *vectors;
    int root;
    int size;  /* a power of two */
    int pairs; /* the first seats, which stand for two members each */
    int seat;  /* ours */
    struct fold fold;
};

struct element_range {
    MPI_Count first;
    MPI_Count count;
};

static int seat_of(const struct doubling *fly, int place)
{
    return place < 2 * fly->pairs ? place / 2 : place - fly->pairs;
}

/* A root always plays. */
static int player_of(const struct doubling *fly, int seat)
{
    int first = doubling_first_place(fly->team->size, seat);
    return seat < fly->pairs && fly->root == first + 1 ? fly->root : first;
}

static bool gets_result(const struct doubling *fly)
{
    return fly->root == EVERYONE || fly->root == fly->team->place;
}

static struct payload part(const struct doubling *fly, const void *buffer,
                           struct element_range range)
{
    const struct reduction *reduction = fly->vectors->reduction;
    return payload_of(reduction_element(reduction, buffer, range.first), range.count,
                      reduction->type);
}

/* Returns whether we play. If not, all our steps have been added. */
static bool begin(struct doubling *fly)
{
    const struct team *team = fly->team;
    const struct vectors *vectors = fly->vectors;
    fly->size = doubling_seat_count(team->size);
    fly->pairs = team->size - fly->size;
    fly->seat = seat_of(fly, team->place);
    fly->fold = fold_begin(fly->schedule, vectors, gets_result(fly) ? vectors->out : NULL);
    if (fly->seat >= fly->pairs)
        return true;
    int mate = team->place ^ 1;
    if (player_of(fly, fly->seat) == team->place) {
        schedule_receive(fly->schedule, team, mate,
                         vectors_payload(vectors, fold_inbox(&fly->fold)));
        schedule_wait(fly->schedule);
        fold_add(&fly->fold, mate < team->place, 0, vectors->count);
        return true;
    }
    schedule_send(fly->schedule, team, mate, vectors_payload(vectors, vectors->in));
    schedule_wait(fly->schedule);
    if (fly->root == EVERYONE)
        schedule_receive(fly->schedule, team, mate, vectors_payload(vectors, vectors->out));
    schedule_wait(fly->schedule);
    return false;
}

static void end(struct doubling *fly)
{
    if (fly->root == EVERYONE && fly->seat < fly->pairs)
        schedule_send(fly->schedule, fly->team, fly->team->place ^ 1,
                      vectors_payload(fly->vectors, fly->vectors->out));
    schedule_wait(fly->schedule);
}

/* The lower seat's operand is on the left for both partners, so they compute the same bits. */
static void trade(struct doubling *fly, int bit, struct element_range given,
                  struct element_range kept)
{
    int partner = player_of(fly, fly->seat ^ bit);
    schedule_send(fly->schedule, fly->team, partner, part(fly, fly->fold.value, given));
    schedule_receive(fly->schedule, fly->team, partner, part(fly, fold_inbox(&fly->fold), kept));
    schedule_wait(fly->schedule);
    fold_add(&fly->fold, fly->seat & bit, kept.first, kept.count);
}

void recursive_doubling(struct schedule *schedule, const struct team *team,
                        const struct vectors *vectors)
{
    struct doubling fly = {schedule, team, vectors, .root = EVERYONE};
    struct element_range all = {0, vectors->count};
    if (!begin(&fly))
        return;
    for (int bit = 1; bit < fly.size; bit *= 2)
        trade(&fly, bit, all, all);
    schedule_copy(schedule, part(&fly, vectors->out, all), part(&fly, fly.fold.value, all));
    end(&fly);
}

/* What SEAT is left with after the trades of all bits below LIMIT. */
static struct element_range range_of(const struct doubling *fly, int seat, int limit)
{
    struct element_range range = {0, fly->vectors->count};
    for (int bit = 1; bit < limit; bit *= 2) {
        MPI_Count lower = range.count / 2;
        range.first += seat & bit ? lower : 0;
        range.count = seat & bit ? range.count - lower : lower;
    }
    return range;
}

/* Undoes the halving. With a root, a member drops out once it has passed its part that way. */
static void reassemble(struct doubling *fly, const void *result)
{
    int astray = fly->root == EVERYONE ? 0 : fly->seat ^ seat_of(fly, fly->root);
    for (int bit = fly->size / 2; bit > 0; bit /= 2) {
        int partner = player_of(fly, fly->seat ^ bit);
        if (!(astray & bit))
            schedule_receive(fly->schedule, fly->team, partner,
                             part(fly, result, range_of(fly, fly->seat ^ bit, 2 * bit)));
        if (fly->root == EVERYONE || astray & bit)
            schedule_send(fly->schedule, fly->team, partner,
                          part(fly, result, range_of(fly, fly->seat, 2 * bit)));
        schedule_wait(fly->schedule);
        if (astray & bit)
            return;
    }
}

void recursive_halving(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root)
{
    struct doubling fly = {schedule, team, vectors, .root = root};
    if (!begin(&fly))
        return;
    for (int bit = 1; bit < fly.size; bit *= 2)
        trade(&fly, bit, range_of(&fly, fly.seat ^ bit, 2 * bit),
              range_of(&fly, fly.seat, 2 * bit));
    const void *result = gets_result(&fly) ? vectors->out : fly.fold.value;
    struct element_range own = range_of(&fly, fly.seat, fly.size);
    schedule_copy(schedule, part(&fly, result, own), part(&fly, fly.fold.value, own));
    reassemble(&fly, result);
    end(&fly);
}
