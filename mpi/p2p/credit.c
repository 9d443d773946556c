#include "mpi/p2p/credit.h"

#include "mpi/p2p/protocol.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/engine_link.h"
#include "mpi/wireup/memory_share.h"
#include "mpi/wireup/peers.h"

#include <sys/param.h>

enum {
    START_FOR_ALL = 256 << 20,
    START_MIN = 256 << 10,
    START_MAX = 16 << 20,
    /* A rank lends one part in this many of the memory that falls to it. */
    LENDABLE_PART = 4,
};

int64_t credit_at_start;

/* What is left to lend, on all VCIs. -1 until a sender first asks. Under objects_lock. */
static int64_t lendable = -1;

void credit_prepare(void)
{
    int64_t share = MAX(START_MIN, MIN(START_FOR_ALL / job.self.size, START_MAX));
    /* The simulated model has no limit. */
    if (engine_link_welcome())
        share = INT64_MAX / 2;
    credit_at_start = cvars.unexpected_limit > 0 ? cvars.unexpected_limit : share;
}

static int64_t measure_lendable(void)
{
    return cvars.unexpected_limit > 0 ? 0 : (int64_t)(memory_share() / LENDABLE_PART);
}

void credit_return_owed(struct endpoint *endpoint)
{
    int64_t repaid = MIN(endpoint->owed, endpoint->lent);
    if (repaid > 0) {
        endpoint->lent -= repaid;
        objects_lock();
        lendable += repaid;
        objects_unlock();
    }
    /* Even an amount of 0 tells the sender that it may ask again. */
    struct packet header = {.context = endpoint->owed - repaid, .kind = PACKET_CREDIT};
    endpoint->owed = 0;
    endpoint_send_control(endpoint, header, NULL);
}

/* A loan is less than what the sender has already spent, so it is repaid even if it is not used. */
void credit_lend(struct endpoint *endpoint)
{
    objects_lock();
    if (lendable < 0)
        lendable = measure_lendable();
    int64_t amount = MIN(lendable, credit_at_start / 2);
    lendable -= amount;
    objects_unlock();
    endpoint->lent += amount;
    struct loan loan = {amount, credit_at_start + endpoint->lent};
    endpoint_send_control(endpoint, (struct packet){.size = sizeof loan, .kind = PACKET_LOAN},
                          &loan);
}

bool credit_borrow(struct endpoint *endpoint)
{
    struct borrowing *borrowing = &endpoint->borrowing;
    /* No program counts on a one-sided operation being buffered at its target. */
    bool is_useful = endpoint->wire.peer_vci != VCI_SERVICE;
    if (is_useful && !borrowing->is_asking && !borrowing->is_refused) {
        borrowing->is_asking = true;
        borrowing->is_refused = true;
        borrowing->set_aside = endpoint->credit;
        endpoint->credit = 0;
        endpoint_send_control(endpoint, (struct packet){.kind = PACKET_BORROW}, NULL);
    }
    return borrowing->is_asking;
}

void credit_handle_return(struct endpoint *endpoint, int64_t amount)
{
    struct borrowing *borrowing = &endpoint->borrowing;
    borrowing->is_refused = false;
    if (borrowing->is_asking)
        borrowing->set_aside += amount;
    else
        endpoint->credit += amount;
}

void credit_handle_loan(struct endpoint *endpoint, const struct loan *loan)
{
    struct borrowing *borrowing = &endpoint->borrowing;
    borrowing->is_asking = false;
    /* A refusal does not count if credit has come back meanwhile. It would outlast that credit. */
    borrowing->is_refused &= loan->amount == 0;
    borrowing->limit = loan->limit;
    endpoint->credit = borrowing->set_aside + loan->amount;
}
