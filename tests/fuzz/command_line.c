/* The input is mpiexec's arguments, one on each line. The job is described, and never run. */
#include "base/text.h"
#include "mpiexec/describe.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/hosts.h"

/* Placing a huge job is slow and shows nothing new. */
static bool is_small(const struct request *request)
{
    for (size_t i = 0; i < request->segment_count; i++) {
        const struct segment *segment = &request->segments[i];
        if (segment->ranks > 2 * NODE_RANKS_MAX)
            return false;
        if (segment->hosts && may_name_many_hosts(bytes_of(segment->hosts)))
            return false;
    }
    return true;
}

static void describe(struct request *request)
{
    /* So that no name is looked up and no file is opened. */
    request->launcher = LAUNCHER_FORK;
    request->host_file = NULL;
    request->default_host_file = NULL;
    request->rank_file = NULL;

    struct placement placement = {0};
    struct error err = {""};
    struct job_spec *spec = describe_first_job(request, &placement, &err);
    if (spec) {
        struct buffer packed = {0};
        job_spec_pack(&packed, spec);
        struct job_spec *received = job_spec_unpack(buffer_bytes(&packed));
        REQUIRE(received && (placement.surveyed || job_spec_is_complete(received)));
        job_spec_destroy(received);
        buffer_free(&packed);
    } else {
        REQUIRE(*err.text);
    }
    job_spec_destroy(spec);
    placement_free(&placement);
}

void fuzz_one(struct bytes input)
{
    struct strings words = {0};
    strings_add(&words, "mpiexec");
    while (input.len > 0)
        strings_adopt(&words, text_from_bytes(bytes_split(&input, '\n')));
    struct request request;
    struct error err = {""};
    if (request_parse_words(&request, words.items, &err) < 0)
        REQUIRE(*err.text);
    else if (request.action == ACTION_RUN && is_small(&request))
        describe(&request);
    request_free(&request);
    strings_free(&words);
}
