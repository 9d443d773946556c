/* Writes the binary seeds under the directory that it is given, one folder for each target. They
 * come from the real encoders, so they follow every change of the protocol. Seeds that are text are
 * files in seeds/. */
#include "base/memory.h"
#include "base/text.h"
#include "control/frame.h"
#include "control/tree.h"
#include "job/census.h"
#include "job/fence.h"
#include "job/kvs.h"
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void add_message(struct buffer *out, struct message message)
{
    frame_encode_start(&message, 0, out);
}

static struct buffer packed_tree(void)
{
    struct node_tree tree = {0};
    tree_add(&tree, 1, "a", NULL);
    tree_add(&tree, 2, "b", "bob");
    struct buffer packed = {0};
    tree_pack(&packed, &tree);
    tree_free(&tree);
    return packed;
}

/* The control target starts with job 0, and takes this one as the next. */
static struct buffer packed_job(void)
{
    struct job_spec *spec = job_spec_create();
    spec->id = 1;
    spec->name = text_copy("job");
    spec->parent_name = text_copy("parent");
    spec->pmix = (struct pmix_spec){.secret = text_copy("ab"), .fabric_key = text_copy("0-1")};
    struct app *app = job_spec_add_app(spec);
    *app = (struct app){.size = 4, .wdir = text_copy("/"), .inherit_env = true};
    strings_add(&app->argv, "app");
    strings_add(&app->env, "A=1");
    strings_add(&spec->env, "B=2");
    job_spec_preput(spec, "k", "v");
    for (uint32_t node = 0; node < 2; node++) {
        rankmap_append(&spec->map, node, 2);
        namelist_add(&spec->node_names, node ? "n1" : "n0");
    }
    REQUIRE(job_spec_is_complete(spec));
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    job_spec_destroy(spec);
    return packed;
}

static void write_start(struct buffer *out)
{
    struct buffer tree = packed_tree();
    struct buffer job = packed_job();
    struct setup setup = {.proxy_path = "/proxy", .fanout = 2, .nodes = buffer_bytes(&tree)};
    add_message(out, (struct message){MESSAGE_SETUP, .setup = setup});
    add_message(out, (struct message){MESSAGE_JOB, .job = buffer_bytes(&job)});
    add_message(out, (struct message){MESSAGE_END, .end = {ENDING_SIGNAL, SIGTERM}});
    buffer_free(&job);
    buffer_free(&tree);
}

static void write_reports(struct buffer *out)
{
    struct buffer tree = packed_tree();
    struct buffer job = packed_job();
    const struct proc proc = {0, 1};
    buffer_printf(out, "noise\n");
    greeting_encode(out);
    add_message(out, (struct message){MESSAGE_OUTPUT, proc, .output = {.data = bytes_of("hi\n")}});
    add_message(out, (struct message){MESSAGE_NAME, proc,
                                      .name = {.service = "s", .value = bytes_of("p")}});
    add_message(out, (struct message){MESSAGE_SPAWN, proc, .spawn = {1, buffer_bytes(&job)}});
    add_message(out, (struct message){MESSAGE_UNREACHABLE, .unreachable = buffer_bytes(&tree)});
    add_message(out, (struct message){MESSAGE_RANK_ENDED, proc, .ended = {.code = 3}});
    buffer_free(&job);
    buffer_free(&tree);
}

/* A fence of the whole job goes up and is released. One of two ranks breaks. */
static void write_fences(struct buffer *out)
{
    struct kvs *kvs = kvs_create();
    struct buffer data = {0};
    kvs_put(kvs, "k", "v");
    kvs_export(kvs, bytes_of(""), &data);
    kvs_destroy(kvs);

    struct buffer all = {0};
    fence_id_pack(&all, &(struct proc){0, RANK_ALL}, 1, "");
    struct message message = {MESSAGE_FENCE_ARRIVE,
                              .fence = {buffer_bytes(&all), 2, buffer_bytes(&data)}};
    add_message(out, message);
    add_message(out, message);
    message.type = MESSAGE_FENCE_RELEASE;
    add_message(out, message);

    struct buffer pair = {0};
    fence_id_pack(&pair, (struct proc[]){{0, 0}, {0, 2}}, 2, "tag");
    add_message(out, (struct message){MESSAGE_FENCE_ARRIVE,
                                      .fence = {buffer_bytes(&pair), 1, buffer_bytes(&data)}});
    add_message(out, (struct message){.type = MESSAGE_RANK_LEFT, .proc = {0, 2}});
    buffer_free(&pair);
    buffer_free(&all);
    buffer_free(&data);
}

/* Two ranks wait for each other. */
static void write_census(struct buffer *out)
{
    struct census census = {0};
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct census_group group = {.state = CENSUS_BLOCKED,
                                     .text = "MPI_Recv",
                                     .detail = "world",
                                     .peer = !rank,
                                     .offset = 1,
                                     .tag = (int32_t)rank};
        census_add(&census, group, (struct id_range){rank, rank});
    }
    census_add_quiet(&census, 1000);
    census_pack(out, &census);
    census_free(&census);
}

/* With the secret that the inspection target expects. */
static void write_pmix_greeting(struct buffer *out)
{
    struct job_namespace name = job_namespace(&(struct job_spec){.pmix.secret = "ab"}, 1);
    buffer_printf(out, "native%c%s%c", '\0', name.text, '\0');
    pack_u32(out, 3);
}

static const struct seed {
    const char *path;
    void (*write)(struct buffer *out);
} seeds[] = {
    {"control/start", write_start},
    {"control/reports", write_reports},
    {"control/fences", write_fences},
    {"inspection/census", write_census},
    {"inspection/greeting", write_pmix_greeting},
};

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        struct buffer contents = {0};
        seeds[i].write(&contents);
        char *path = text_format("%s/%s", argv[1], seeds[i].path);
        FILE *file = fopen(path, "we");
        REQUIRE(file);
        REQUIRE(fwrite(contents.data, 1, contents.len, file) == contents.len);
        REQUIRE(fclose(file) == 0);
        free(path);
        buffer_free(&contents);
    }
    return 0;
}
