/* pmi_script: plays the client's side of a conversation with a fake host. */
#pragma once

#include "pmi_wire/codec.h"
#include "tests/unit/check.h"
#include "tests/unit/fake_pmi_host.h"

struct pmi_script {
    struct fake_pmi_host host;
    enum pmi_dialect dialect;
};

/* Starts as an identified client, past the line that opens PMI-2 if DIALECT is of that version. */
void script_open(struct pmi_script *script, enum pmi_dialect dialect);
void script_close(struct pmi_script *script);

/* Requests and replies are given without their newline or length. A REPLY of "" is none. */
void script_ask(struct pmi_script *script, const char *request, const char *reply);

/* Sends a request that the host must be ASKED about, and that has no reply yet. */
void script_call(struct pmi_script *script, const char *request, const char *asked);

/* Ends the latest call. */
void script_finish(struct pmi_script *script, bool ok, const char *value, const char *reply);

/* Plays a conversation that is only REQUEST, which must be refused with COMPLAINT. */
void assert_pmi_refuses(enum pmi_dialect dialect, const char *request, const char *complaint);
