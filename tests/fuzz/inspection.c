/* The input is tried as each thing that an inspection reads: a child's census or profile, the
 * output of gdb, a rank's record of a wait, and a PMIx client's first message. */
#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/inspect/backtrace.h"
#include "hydra_proxy/pmix/pmix_listener.h"
#include "mpiexec/diagnosis/census_text.h"
#include "mpiexec/profile/summary.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/wait_record.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void try_census(struct bytes input)
{
    struct census census = {0};
    struct census copy = {0};
    struct buffer out = {0};
    if (census_merge_packed(&census, input)) {
        REQUIRE(census.count <= CENSUS_GROUPS_MAX);
        census_pack(&out, &census);
        census_merge_packed(&copy, buffer_bytes(&out));
        census_write_deadlock(&copy, &(struct job_table){0}, &out);
        census_write_states(&census, &(struct job_table){0}, &out);
    }
    buffer_free(&out);
    census_free(&copy);
    census_free(&census);
}

static void try_profile(struct bytes input)
{
    struct profile *profile = memory_zeroed(1, sizeof *profile);
    struct buffer out = {0};
    if (profile_merge(profile, input))
        summary_write(&(struct profile_view){profile, &(struct job_table){0}, NULL}, &out);
    buffer_free(&out);
    free(profile);
}

static void try_backtrace(struct bytes input)
{
    struct buffer out = {0};
    bool found = backtrace_summarise(input, &out);
    REQUIRE(found || out.len == 0);
    REQUIRE(out.len <= CENSUS_TEXT_MAX && !strchr(buffer_text(&out), '\n'));
    buffer_free(&out);
}

static bool read_record(struct bytes line, struct wait_record *record)
{
    struct pmi_command request = {0};
    struct error err;
    size_t used;
    bool sound = pmi_decode(&(struct pmi_decoder){0}, line, &request, &used, &err) == DECODE_OK &&
                 wait_record_read(record, &request);
    pmi_command_free(&request);
    return sound;
}

static void try_record(struct bytes input)
{
    struct wait_record record;
    struct wait_record copy;
    if (!read_record(input, &record))
        return;
    struct buffer line = {0};
    wait_record_write(&record, &line);
    buffer_append_char(&line, '\n');
    REQUIRE(read_record(buffer_bytes(&line), &copy));
    REQUIRE(memcmp(&record, &copy, sizeof record) == 0);
    buffer_free(&line);
}

void fuzz_one(struct bytes input)
{
    try_census(input);
    try_profile(input);
    try_backtrace(input);
    try_record(input);
    struct proc proc;
    if (input.len > 0)
        pmix_listener_read_greeting(&(struct job_spec){.pmix.secret = "ab"}, input, &proc);
}
