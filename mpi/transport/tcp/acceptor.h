/* acceptor: the one listener at which peers reach this process. Whichever thread accepts a
 * connection, it waits here for the VCI that it is meant for. Any thread may call these. */
#pragma once

#include "base/list.h"
#include "mpi/transport/socket/token_listener.h"

struct accepted_connection {
    struct list_link link;
    int fd;
    struct hello hello;
};

/* Returns our address. NULL: see ERR. */
const char *acceptor_open(struct error *err);

/* Makes the epoll set EPOLL report an event with the data NULL whenever the VCI should call
 * acceptor_take_all. */
void acceptor_attach(int vci_index, int epoll);

/* Moves the VCI's connections to *TAKEN, and the caller frees them. Returns false if more may be
 * waiting in the kernel, for lack of a descriptor. */
bool acceptor_take_all(int vci_index, struct list *taken);

/* Returns the connection that this VCI of PEER has made to ours, or -1. */
int acceptor_take_from(int vci_index, int peer, int peer_vci);

/* A new socket has the number FD, or could not be made if that is -1. Raises the limit on open
 * files in time, and ends the job if a lack of descriptors does not pass. */
void acceptor_note_descriptor(int fd);
