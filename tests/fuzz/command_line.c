/* The input is mpiexec's arguments, one on each line. The job is described, and never run. */
#include "base/text.h"
#include "mpiexec/placement/build_spec.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/hosts.h"

/* Placing a huge job is slow and shows nothing new. */
static bool is_small(const struct job_config *config)
{
    for (size_t i = 0; i < config->segment_count; i++) {
        const struct command_segment *segment = &config->segments[i];
        if (segment->ranks > 2 * NODE_RANKS_MAX)
            return false;
        if (segment->hosts && may_name_many_hosts(bytes_of(segment->hosts)))
            return false;
    }
    return true;
}

static void describe(struct job_config *config)
{
    /* So that no name is looked up and no file is opened. */
    config->launcher = LAUNCHER_FORK;
    config->host_file = NULL;
    config->default_host_file = NULL;
    config->rank_file = NULL;

    struct placement placement = {0};
    struct error err = {""};
    struct job_spec *spec = build_spec_first_job(config, &placement, &err);
    if (spec) {
        struct buffer packed = {0};
        job_spec_pack(&packed, spec);
        struct job_spec *received = job_spec_unpack(buffer_bytes(&packed));
        REQUIRE(received && (placement.queried_slots || job_spec_is_complete(received)));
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
    struct job_config config;
    struct error err = {""};
    if (job_config_parse_words(&config, words.items, &err) < 0)
        REQUIRE(*err.text);
    else if (config.action == ACTION_RUN && is_small(&config))
        describe(&config);
    job_config_free(&config);
    strings_free(&words);
}
