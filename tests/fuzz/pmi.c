/* The input is all that a PMI client sends. The replies must not depend on how it is cut. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_pmi_host.h"

#include <sys/param.h>

/* Ends each call that holds up later requests. Those that do not are left to pile up. */
static bool feed(struct fake_pmi_host *host, struct bytes bytes)
{
    bool sound = fake_pmi_host_feed(host, bytes);
    while (sound && pmi_session_is_waiting(host->session)) {
        pmi_session_finish(host->session, host->last_call, host->last_call % 3 != 0, "result");
        sound = fake_pmi_host_feed(host, bytes_of(""));
    }
    return sound;
}

static bool converse(struct fake_pmi_host *host, struct bytes input, size_t piece_size)
{
    bool sound = true;
    while (sound && input.len > 0) {
        struct bytes piece = {input.data, MIN(input.len, piece_size)};
        sound = feed(host, piece);
        input = bytes_after(input, piece.len);
    }
    REQUIRE(sound || *host->err.text);
    for (uint32_t call = 1; sound && call <= host->last_call; call++)
        pmi_session_finish(host->session, call, true, NULL);
    return sound;
}

static void compare_cuts(struct bytes input, bool identified)
{
    struct fake_pmi_host whole;
    struct fake_pmi_host cut;
    fake_pmi_host_open(&whole, identified);
    fake_pmi_host_open(&cut, identified);
    bool whole_is_sound = converse(&whole, input, input.len);
    bool cut_is_sound = converse(&cut, input, 1 + input.len % 7);
    REQUIRE(whole_is_sound == cut_is_sound);
    /* A refusal may overtake the reply to the call before it. */
    if (whole_is_sound)
        REQUIRE(bytes_equal(buffer_bytes(&whole.sent), buffer_bytes(&cut.sent)));
    fake_pmi_host_close(&whole);
    fake_pmi_host_close(&cut);
}

void fuzz_one(struct bytes input)
{
    compare_cuts(input, true);
    compare_cuts(input, false);
}
