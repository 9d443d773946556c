/* Recursive doubling and halving: reductions in which the partners are 1, 2, 4... ranks away. They
 * need a power of two of ranks, so first some neighbours form pairs. One of a pair sends its
 * operand to the other, which takes part for both under a virtual rank. */
#include "mpi/coll/messages/algorithms.h"

struct doubling {
    struct schedule *schedule;
    const struct team *team;
    const struct vectors *vectors;
    int root;
    int size;  /* a power of two */
    int pairs; /* the first virtual ranks, which stand for two members each */
    int vrank; /* ours */
    struct fold fold;
};

struct element_range {
    MPI_Count first;
    MPI_Count count;
};

static int vrank_of(const struct doubling *doubling, int member)
{
    return member < 2 * doubling->pairs ? member / 2 : member - doubling->pairs;
}

/* The member that takes part as VRANK. In a pair that has the root, it is the root. */
static int member_of(const struct doubling *doubling, int vrank)
{
    int first = doubling_first_member(doubling->team->size, vrank);
    return vrank < doubling->pairs && doubling->root == first + 1 ? doubling->root : first;
}

static bool gets_result(const struct doubling *doubling)
{
    return doubling->root == EVERYONE || doubling->root == doubling->team->rank;
}

static struct payload part(const struct doubling *doubling, const void *buffer,
                           struct element_range range)
{
    const struct reduction *reduction = doubling->vectors->reduction;
    return payload_of(reduction_element(reduction, buffer, range.first), range.count,
                      reduction->type);
}

/* Returns whether we take part in the exchanges. If not, all our steps have been added. */
static bool begin(struct doubling *doubling)
{
    const struct team *team = doubling->team;
    const struct vectors *vectors = doubling->vectors;
    doubling->size = doubling_size(team->size);
    doubling->pairs = team->size - doubling->size;
    doubling->vrank = vrank_of(doubling, team->rank);
    doubling->fold =
        fold_begin(doubling->schedule, vectors, gets_result(doubling) ? vectors->out : NULL);
    if (doubling->vrank >= doubling->pairs)
        return true;
    int neighbor = team->rank ^ 1;
    if (member_of(doubling, doubling->vrank) == team->rank) {
        schedule_receive(doubling->schedule, team, neighbor,
                         vectors_payload(vectors, fold_receive_buffer(&doubling->fold)));
        schedule_wait(doubling->schedule);
        fold_add(&doubling->fold, neighbor < team->rank, 0, vectors->count);
        return true;
    }
    schedule_send(doubling->schedule, team, neighbor, vectors_payload(vectors, vectors->in));
    schedule_wait(doubling->schedule);
    if (doubling->root == EVERYONE)
        schedule_receive(doubling->schedule, team, neighbor,
                         vectors_payload(vectors, vectors->out));
    schedule_wait(doubling->schedule);
    return false;
}

static void end(struct doubling *doubling)
{
    if (doubling->root == EVERYONE && doubling->vrank < doubling->pairs)
        schedule_send(doubling->schedule, doubling->team, doubling->team->rank ^ 1,
                      vectors_payload(doubling->vectors, doubling->vectors->out));
    schedule_wait(doubling->schedule);
}

/* The lower rank's operand is on the left for both partners, so they compute the same bits. */
static void exchange(struct doubling *doubling, int bit, struct element_range sent,
                     struct element_range kept)
{
    int partner = member_of(doubling, doubling->vrank ^ bit);
    schedule_send(doubling->schedule, doubling->team, partner,
                  part(doubling, doubling->fold.value, sent));
    schedule_receive(doubling->schedule, doubling->team, partner,
                     part(doubling, fold_receive_buffer(&doubling->fold), kept));
    schedule_wait(doubling->schedule);
    fold_add(&doubling->fold, doubling->vrank & bit, kept.first, kept.count);
}

void recursive_doubling(struct schedule *schedule, const struct team *team,
                        const struct vectors *vectors)
{
    struct doubling doubling = {schedule, team, vectors, .root = EVERYONE};
    struct element_range all = {0, vectors->count};
    if (!begin(&doubling))
        return;
    for (int bit = 1; bit < doubling.size; bit *= 2)
        exchange(&doubling, bit, all, all);
    schedule_copy(schedule, part(&doubling, vectors->out, all),
                  part(&doubling, doubling.fold.value, all));
    end(&doubling);
}

/* The elements that VRANK keeps after the exchanges of all bits below LIMIT. */
static struct element_range range_of(const struct doubling *doubling, int vrank, int limit)
{
    struct element_range range = {0, doubling->vectors->count};
    for (int bit = 1; bit < limit; bit *= 2) {
        MPI_Count lower = range.count / 2;
        range.first += vrank & bit ? lower : 0;
        range.count = vrank & bit ? range.count - lower : lower;
    }
    return range;
}

/* Undoes the halving. With a root, a member drops out once it has passed its part that way. */
static void reassemble(struct doubling *doubling, const void *result)
{
    int bits_from_root =
        doubling->root == EVERYONE ? 0 : doubling->vrank ^ vrank_of(doubling, doubling->root);
    for (int bit = doubling->size / 2; bit > 0; bit /= 2) {
        int partner = member_of(doubling, doubling->vrank ^ bit);
        if (!(bits_from_root & bit))
            schedule_receive(
                doubling->schedule, doubling->team, partner,
                part(doubling, result, range_of(doubling, doubling->vrank ^ bit, 2 * bit)));
        if (doubling->root == EVERYONE || bits_from_root & bit)
            schedule_send(doubling->schedule, doubling->team, partner,
                          part(doubling, result, range_of(doubling, doubling->vrank, 2 * bit)));
        schedule_wait(doubling->schedule);
        if (bits_from_root & bit)
            return;
    }
}

void recursive_halving(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root)
{
    struct doubling doubling = {schedule, team, vectors, .root = root};
    if (!begin(&doubling))
        return;
    for (int bit = 1; bit < doubling.size; bit *= 2)
        exchange(&doubling, bit, range_of(&doubling, doubling.vrank ^ bit, 2 * bit),
                 range_of(&doubling, doubling.vrank, 2 * bit));
    const void *result = gets_result(&doubling) ? vectors->out : doubling.fold.value;
    struct element_range own = range_of(&doubling, doubling.vrank, doubling.size);
    schedule_copy(schedule, part(&doubling, result, own),
                  part(&doubling, doubling.fold.value, own));
    reassemble(&doubling, result);
    end(&doubling);
}
