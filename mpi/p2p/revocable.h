/* revocable: the receiver's side of an RTS whose send may be cancelled.
 *
 * A sender decides alone that its send is cancelled. So such an RTS has to be made firm, which
 * means uncancellable, before a receive or a probe may see it. Inside a node, the side that first
 * claims it in shared memory wins. Otherwise the receiver sends ASK, and the sender answers CONFIRM
 * unless it has already sent RETRACT. That costs a round trip.
 *
 * Until the answer comes, the RTS and its receive both stay in matching, and later messages and
 * receives may have to wait behind them. A pair is then made only if each is the earliest that the
 * other matches, which is right whatever the answer. */
#pragma once

#include "mpi/p2p/protocol.h"

enum firmness {
    RTS_FIRM,
    RTS_ASKED,
    RTS_GONE, /* the sender has cancelled it, and the message has been freed */
};

enum firmness revocable_make_firm(struct unexpected_message *unexpected);

struct unexpected_message *revocable_find_slowly(struct matching *matching,
                                                 const struct transfer *wanted);

/* The message that a receive or a probe gets now, or NULL. It is left in matching. */
static inline struct unexpected_message *revocable_find(struct matching *matching,
                                                        const struct transfer *wanted)
{
    struct unexpected_message *unexpected = matching_find_unexpected(matching, wanted);
    if (!unexpected || LIKELY(unexpected->header.kind == PACKET_EAGER && !matching->asked_count))
        return unexpected;
    return revocable_find_slowly(matching, wanted);
}

/* Gives a new unexpected message to its receive, if it can. Returns as transfer_finish does. */
bool revocable_deliver(struct unexpected_message *unexpected);

void revocable_withdraw_slowly(struct matching *matching, struct transfer *receive);

/* Takes a receive that is cancelled out of matching. What has waited behind it goes on. */
static inline void revocable_withdraw(struct matching *matching, struct transfer *receive)
{
    if (UNLIKELY(matching->asked_count))
        revocable_withdraw_slowly(matching, receive);
    else
        matching_withdraw(matching, receive);
}

/* Makes an RTS firm, or drops it, as its sender has decided. What has waited behind it goes on. */
void revocable_settle(struct unexpected_message *unexpected, bool is_confirmed);

/* PACKET_CONFIRM or PACKET_RETRACT. */
void revocable_handle_answer(struct endpoint *endpoint, const struct packet *header,
                             const void *payload);

/* A peer that is lost will not answer. Each RTS of its fails its receive. */
void revocable_give_up(struct endpoint *endpoint);
