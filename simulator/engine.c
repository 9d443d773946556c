#include "simulator/engine.h"

#include "base/clock.h"
#include "base/memory.h"
#include "simulator/flows.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum member_state {
    MEMBER_RUNNING,
    MEMBER_COMPUTING, /* it has run ahead of the clock */
    MEMBER_WAITING,
    MEMBER_READY,
    MEMBER_GONE,
};

struct member {
    struct engine *engine;
    enum member_state state;
    struct alarm alarm; /* the end of its computing, and then of its wait */
    double computes_until;
    int64_t wait_until;
    struct buffer expected; /* struct sim_expected */
    struct buffer arrived;
    bool needs_turn; /* for what has arrived */
    struct buffer urgent;
    struct list_link in_line;
    bool is_in_line;
    bool has_window;
    bool all_is_urgent;
    bool has_finalised;
    bool is_known_gone;
};

/* From one VCI to another. It exists while it has packets. */
struct lane {
    struct lane_name {
        uint32_t from, to, from_vci, to_vci;
    } name;
    size_t packet_count;
    struct list in_order; /* the packets that may not overtake */
    struct list turns;    /* those that take turns, of which the first flows */
};

struct parcel {
    struct engine *engine;
    struct list_link in_engine;
    struct list_link in_order;
    struct list_link in_turns;
    struct lane *lane;
    struct alarm alarm;
    struct flow flow;
    bool has_crossed;
    uint32_t from;
    struct sim_record record;
    char bytes[];
};

struct engine {
    const uint32_t *hosts;
    uint32_t size;
    engine_sender *send;
    void *arg;
    struct agenda agenda;
    struct flows flows;
    struct member *members;
    struct list line; /* the members that have something to do now */
    struct list parcels;
    struct table lanes;
    uint32_t running;
    uint32_t alive;
    uint32_t runner;
    uint64_t turns;
    bool is_deadlocked;
    double last_leave;
};

static double seconds(int64_t time)
{
    return (double)time / SECOND;
}

static uint32_t rank_of(const struct member *member)
{
    return (uint32_t)(member - member->engine->members);
}

static void line_up(struct member *member)
{
    if (!member->is_in_line)
        list_append(&member->engine->line, &member->in_line);
    member->is_in_line = true;
}

static void make_ready(void *owner)
{
    struct member *member = owner;
    agenda_cancel(&member->engine->agenda, &member->alarm);
    member->state = MEMBER_READY;
    line_up(member);
}

static void append_record(struct buffer *out, const struct sim_record *record, const char *bytes)
{
    buffer_append(out, (struct bytes){(const char *)record, sizeof *record});
    if (record->size > 0)
        buffer_append(out, (struct bytes){bytes, record->size});
}

static void hand_over(struct member *member, struct sim_record record, const char *bytes)
{
    if (member->state == MEMBER_GONE)
        return;
    bool interrupts = member->state == MEMBER_COMPUTING &&
                      (member->all_is_urgent || (record.flags & SIM_IS_URGENT));
    append_record(interrupts ? &member->urgent : &member->arrived, &record, bytes);
    member->needs_turn |= !interrupts;
    if (interrupts)
        line_up(member);
    else if (member->state == MEMBER_WAITING)
        make_ready(member);
}

/* Returns the flags of the pull with which MEMBER would answer PACKET, or 0. */
static uint8_t take_expected(struct member *member, const char *packet)
{
    struct sim_expected *list = (struct sim_expected *)member->expected.data;
    size_t count = member->needs_turn ? 0 : member->expected.len / sizeof *list;
    for (size_t i = 0; i < count; i++) {
        if (memcmp(list[i].start, packet, sizeof list[i].start) != 0)
            continue;
        uint8_t flags = (uint8_t)list[i].pull_flags;
        list[i] = list[count - 1];
        buffer_resize(&member->expected, (count - 1) * sizeof *list);
        return flags;
    }
    return 0;
}

static void accept_parcel(struct engine *engine, uint32_t from, const struct sim_record *record,
                          const char *bytes, double departure);

/* A packet whose pull starts here needs no turn. The pull's receipt brings one. */
static void hand_over_or_pull(struct member *member, struct sim_record record, const char *bytes)
{
    struct engine *engine = member->engine;
    uint8_t flags = record.to_vci == 0 ? take_expected(member, bytes) : 0;
    if (!flags) {
        record.flags &= ~SIM_AWAITS_PULL;
        hand_over(member, record, bytes);
        return;
    }
    append_record(&member->arrived, &record, bytes);
    struct sim_record pull = {SIM_PACKET,
                              flags,
                              .to_vci = record.from_vci,
                              .peer = record.peer,
                              .token = record.token,
                              .receipt = record.receipt};
    accept_parcel(engine, rank_of(member), &pull, "",
                  MAX(engine->agenda.now, member->computes_until));
}

static void free_parcel(struct parcel *parcel)
{
    list_remove(&parcel->engine->parcels, &parcel->in_engine);
    flow_free(&parcel->flow);
    free(parcel);
}

static void deliver(struct parcel *parcel)
{
    struct member *members = parcel->engine->members;
    struct sim_record record = parcel->record;
    record.peer = (int32_t)parcel->from;
    if (record.flags & SIM_AWAITS_PULL)
        hand_over_or_pull(&members[parcel->record.peer], record, parcel->bytes);
    else if (!(record.flags & SIM_IS_PULL))
        hand_over(&members[parcel->record.peer], record, parcel->bytes);
    if (record.flags & SIM_WANTS_RECEIPT) {
        struct sim_record sent = {SIM_SENT, .from_vci = record.to_vci, .to_vci = record.from_vci,
                                  .peer = parcel->record.peer, .receipt = record.receipt};
        sent.flags = record.flags & SIM_RECEIPT_IS_URGENT ? SIM_IS_URGENT : 0;
        hand_over(&members[parcel->from], sent, NULL);
    }
    parcel->lane->packet_count--;
    free_parcel(parcel);
}

static void finish_crossing(struct parcel *parcel)
{
    struct engine *engine = parcel->engine;
    struct lane *lane = parcel->lane;
    parcel->has_crossed = true;
    if (parcel->record.flags & SIM_MAY_OVERTAKE)
        deliver(parcel);
    LIST_EACH (first, &lane->in_order, struct parcel, in_order) {
        if (!first->has_crossed)
            break;
        list_remove(&lane->in_order, &first->in_order);
        deliver(first);
    }
    if (lane->packet_count == 0)
        free(table_remove(&engine->lanes, KEY_OF(lane->name)));
}

static void on_flowed(void *owner)
{
    struct parcel *parcel = owner;
    struct flows *flows = &parcel->engine->flows;
    flow_stop(&parcel->flow, flows);
    if (parcel->record.flags & SIM_TAKES_TURNS) {
        list_remove(&parcel->lane->turns, &parcel->in_turns);
        struct parcel *next = LIST_ITEM(parcel->lane->turns.first, struct parcel, in_turns);
        if (next)
            flow_start(&next->flow, flows, &next->alarm);
    }
    finish_crossing(parcel);
}

static void on_latency_over(void *owner)
{
    struct parcel *parcel = owner;
    parcel->alarm.ring = on_flowed;
    if (parcel->record.flags & SIM_TAKES_TURNS) {
        list_append(&parcel->lane->turns, &parcel->in_turns);
        if (parcel->in_turns.previous)
            return;
    }
    flow_start(&parcel->flow, &parcel->engine->flows, &parcel->alarm);
}

static struct lane *find_lane(struct engine *engine, struct lane_name name)
{
    struct lane *lane = table_get(&engine->lanes, KEY_OF(name));
    if (!lane) {
        lane = memory_zeroed(1, sizeof *lane);
        lane->name = name;
        table_put(&engine->lanes, KEY_OF(name), lane);
    }
    return lane;
}

static void on_departure(void *owner)
{
    struct parcel *parcel = owner;
    struct engine *engine = parcel->engine;
    const struct sim_record *record = &parcel->record;
    uint32_t to = (uint32_t)record->peer;
    parcel->lane =
        find_lane(engine, (struct lane_name){parcel->from, to, record->from_vci, record->to_vci});
    parcel->lane->packet_count++;
    if (!(record->flags & SIM_MAY_OVERTAKE))
        list_append(&parcel->lane->in_order, &parcel->in_order);
    if (!(record->flags & SIM_IS_TIMED)) {
        finish_crossing(parcel);
        return;
    }
    bool is_pull = record->flags & SIM_IS_PULL;
    flow_init(&parcel->flow, &engine->flows, engine->hosts[is_pull ? to : parcel->from],
              engine->hosts[is_pull ? parcel->from : to], (uint64_t)record->token);
    parcel->alarm.ring = on_latency_over;
    agenda_set(&engine->agenda, &parcel->alarm, engine->agenda.now + parcel->flow.latency);
}

static void accept_parcel(struct engine *engine, uint32_t from, const struct sim_record *record,
                          const char *bytes, double departure)
{
    struct parcel *parcel = memory_check(malloc(sizeof *parcel + record->size));
    *parcel = (struct parcel){engine, .alarm = {.ring = on_departure, .owner = parcel},
                              .from = from, .record = *record};
    memcpy(parcel->bytes, bytes, record->size);
    list_append(&engine->parcels, &parcel->in_engine);
    agenda_set(&engine->agenda, &parcel->alarm, departure);
}

static void on_computed(void *owner)
{
    struct member *member = owner;
    member->state = MEMBER_WAITING;
    member->alarm.ring = make_ready;
    if (member->needs_turn || member->urgent.len > 0)
        make_ready(member);
    else if (member->wait_until != SIM_FOREVER)
        agenda_set(&member->engine->agenda, &member->alarm, seconds(member->wait_until));
}

static void begin_wait(struct member *member, const struct sim_record *record, const char *bytes)
{
    struct engine *engine = member->engine;
    member->state = MEMBER_COMPUTING;
    member->computes_until = seconds(record->time);
    buffer_append(&member->expected, (struct bytes){bytes, record->size});
    member->wait_until = record->token;
    member->has_window = record->flags & SIM_HAS_WINDOW;
    member->all_is_urgent = record->flags & SIM_ALL_IS_URGENT;
    member->alarm.ring = on_computed;
    engine->running--;
    /* Ranks join in any order, so their first turns are given out when the last one is there. */
    if (engine->turns > 0)
        agenda_set(&engine->agenda, &member->alarm, member->computes_until);
}

bool engine_receive(struct engine *engine, uint32_t rank, const struct sim_record *record,
                    const char *bytes)
{
    struct member *member = &engine->members[rank];
    if (member->state != MEMBER_RUNNING || (uint32_t)record->peer >= engine->size)
        return false;
    switch (record->type) {
    case SIM_PACKET:
    case SIM_WAKE:
        accept_parcel(engine, rank, record, bytes, seconds(record->time));
        return true;
    case SIM_WAIT:
        member->has_finalised = false;
        begin_wait(member, record, bytes);
        return true;
    case SIM_LEAVE:
        member->has_finalised = true;
        engine->last_leave = MAX(engine->last_leave, seconds(record->time));
        return true;
    case SIM_REPORTED:
        member->state = MEMBER_WAITING;
        engine->running--;
        return true;
    default:
        return false;
    }
}

static void announce_end(struct engine *engine, struct member *gone)
{
    struct sim_record record = {SIM_GONE, .peer = (int32_t)rank_of(gone),
                                .token = gone->has_finalised};
    gone->is_known_gone = true;
    for (uint32_t rank = 0; rank < engine->size; rank++)
        hand_over(&engine->members[rank], record, NULL);
}

void engine_remove(struct engine *engine, uint32_t rank)
{
    struct member *member = &engine->members[rank];
    engine->running -= member->state == MEMBER_RUNNING;
    engine->alive--;
    member->state = MEMBER_GONE;
    buffer_free(&member->expected);
    agenda_cancel(&engine->agenda, &member->alarm);
    if (member->is_in_line)
        list_remove(&engine->line, &member->in_line);
    if (!member->has_finalised)
        announce_end(engine, member);
}

static void give_turn(struct member *member, enum sim_record_type type)
{
    struct engine *engine = member->engine;
    agenda_cancel(&engine->agenda, &member->alarm);
    member->state = MEMBER_RUNNING;
    member->needs_turn &= type == SIM_SERVE;
    buffer_free(&member->expected);
    engine->running++;
    engine->turns++;
    engine->runner = rank_of(member);
    if (member->urgent.len > 0)
        engine->send(engine->arg, engine->runner, &member->urgent);
    struct buffer *out = type == SIM_SERVE ? &member->urgent : &member->arrived;
    struct sim_record record = {type, .time = (int64_t)(engine->agenda.now * SECOND)};
    append_record(out, &record, NULL);
    engine->send(engine->arg, engine->runner, out);
}

/* Telling all ranks of each one that finishes would take the square of the job's size. So they hear
 * of those only when nothing else can happen. */
static void handle_standstill(struct engine *engine)
{
    for (uint32_t rank = 0; rank < engine->size; rank++)
        if (engine->members[rank].state == MEMBER_GONE && !engine->members[rank].is_known_gone)
            announce_end(engine, &engine->members[rank]);
    engine->is_deadlocked = !engine->line.first;
    for (uint32_t rank = 0; rank < engine->size && engine->is_deadlocked; rank++)
        if (engine->members[rank].state != MEMBER_GONE)
            give_turn(&engine->members[rank], SIM_DEADLOCK);
}

bool engine_advance(struct engine *engine)
{
    for (uint32_t rank = 0; engine->turns == 0 && engine->running == 0 && rank < engine->size;
         rank++)
        if (engine->members[rank].state != MEMBER_GONE)
            make_ready(&engine->members[rank]);
    while (engine->running == 0 && engine->alive > 0) {
        if (engine->is_deadlocked)
            return false;
        /* Before each turn, so that a rank finds at once what those before it have sent. */
        agenda_ring_due(&engine->agenda);
        struct member *next = LIST_ITEM(engine->line.first, struct member, in_line);
        if (next) {
            list_remove(&engine->line, &next->in_line);
            next->is_in_line = false;
            give_turn(next, next->state == MEMBER_READY ? SIM_RUN : SIM_SERVE);
        } else {
            flows_solve(&engine->flows);
            if (!agenda_advance(&engine->agenda))
                handle_standstill(engine);
        }
    }
    return true;
}

struct engine_status engine_status(const struct engine *engine)
{
    return (struct engine_status){
        .time = MAX(engine->agenda.now, engine->last_leave),
        .turns = engine->turns,
        .has_runner = engine->turns > 0 && engine->running == 1 && engine->alive > 1,
        .runner = engine->runner,
        .has_window = engine->members[engine->runner].has_window,
    };
}

struct engine *engine_create(const struct platform *platform, const uint32_t *hosts, uint32_t size,
                             engine_sender *send, void *arg)
{
    struct engine *engine = memory_zeroed(1, sizeof *engine);
    *engine = (struct engine){.hosts = hosts,
                              .size = size,
                              .send = send,
                              .arg = arg,
                              .flows = {.platform = platform, .agenda = &engine->agenda},
                              .running = size,
                              .alive = size};
    engine->members = memory_zeroed(size, sizeof *engine->members);
    for (struct member *member = engine->members; member < engine->members + size; member++)
        *member = (struct member){engine, .alarm.owner = member};
    return engine;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    LIST_EACH (parcel, &engine->parcels, struct parcel, in_engine)
        free_parcel(parcel);
    for (uint32_t rank = 0; rank < engine->size; rank++) {
        buffer_free(&engine->members[rank].expected);
        buffer_free(&engine->members[rank].arrived);
        buffer_free(&engine->members[rank].urgent);
    }
    free(engine->members);
    table_free(&engine->lanes, free);
    flows_free(&engine->flows);
    agenda_free(&engine->agenda);
    free(engine);
}
