/* tcp: wires between nodes and between jobs, connected on first use.
 *
 *   tcp                 the transport's calls, and polling
 *   tcp_connection      how a wire gets its one connection, and loses it
 *   tcp_stream          packets as bytes
 *   acceptor            this process's listener, which all VCIs share
 *   congestion_control  which of the kernel's algorithms a connection gets
 *
 * ../socket/ has the listener's token and its address. This header has the structs that the first
 * three share. */
#pragma once

#include "mpi/transport/poll_pace.h"

enum {
    /* Linux takes whole segments of up to this many bytes in all through its stack at once. */
    TCP_OFFLOAD_SIZE = 65200,
    TCP_PIECE_MAX = 2 * TCP_OFFLOAD_SIZE,
    /* A payload of up to this many bytes fits in one segment on any Ethernet. */
    TCP_SHORT_PACKET = 1200,
};

/* What a socket expects to read. tcp_connection.h explains the last two. */
enum socket_input {
    INPUT_PACKETS,
    INPUT_REPLY,
    INPUT_PAUSED,
};

/* Its address is the data of its epoll events, which is why it lasts as long as its wire. */
struct tcp_socket {
    struct tcp_wire *wire;
    int fd; /* -1 unless it is open */
    enum socket_input input;
    size_t piece_size; /* see stream_prepare */
    size_t unreviewed; /* see congestion_control_note_write */
    int low_mark;      /* SO_RCVLOWAT; 0 until we set it */
    bool watches_output;
    bool is_full; /* until an event says otherwise, so that no poll tries it in vain */
};

enum connection_state {
    CONNECTION_NONE,
    CONNECTION_DIALLING,
    CONNECTION_DIALLED, /* we have sent our hello */
    CONNECTION_ACCEPTED,
    CONNECTION_LOST, /* p2p/ has been told */
};

/* Who hears of a wire's packets. These are as wire_begin and its like in transport.h. */
struct wire_user {
    bool (*begin)(struct wire *wire, const struct packet *header, const void *piece, size_t length);
    bool (*carry_on)(struct wire *wire, const void *piece, size_t length);
    void *(*destination)(struct wire *wire);
    void (*sent)(struct wire *wire, struct queued_packet *packet);
    void (*lost)(struct wire *wire, const char *trouble);
};

struct tcp_wire {
    struct wire wire;
    const struct wire_user *user; /* p2p/, unless it is another wire's `control` */
    struct tcp_port *port;
    enum connection_state state;
    struct tcp_socket socket;
    struct tcp_socket duplicate; /* after both sides have dialled, until it has been read */
    bool duplicate_is_read;

    struct address_dial *dial; /* in CONNECTION_DIALLING, unless that has failed */
    struct list_link in_dialling;
    char *trouble; /* why it has failed */
    bool is_ending;
    struct list_link in_ending;

    uint32_t bytes_read; /* these three wrap around */
    uint32_t bytes_written;
    uint32_t read_by_peer; /* when it sent its last long packet */
    bool takes_turns;      /* that packet followed something new of ours, and crossed nothing */

    /* The start of a packet that is too short to deliver yet. */
    size_t held_size;
    char held[sizeof(struct packet) + PACKET_FIRST_PIECE];
};

struct tcp_port {
    struct transport_port port;
    int epoll;
    struct poll_pace pace;

    /* What to read. */
    struct tcp_socket *latest; /* the one that was read last, or NULL */
    unsigned reads_in_a_row;
    struct tcp_socket *busy; /* see connection_set_busy */

    struct list dialling; /* wires */
    struct list ending;   /* wires that are lost, unless the acceptor has a socket for them */
    /* Delivering a packet may send another, so each direction has its own. */
    char read_scratch[64 << 10];
    char write_scratch[TCP_PIECE_MAX];
};

extern const struct transport tcp_transport;
