#include "tests/unit/topology/machines.h"

#include <stdio.h>
#include <unistd.h>

static struct topology *topology;
static struct outcome outcome;

static void load_with(const char *variable, const char *value)
{
    topology_module.destroy(topology);
    struct error err;
    setenv(variable, value, 1);
    topology = topology_module.load(&err);
    unsetenv(variable);
    if (!topology)
        fail_msg("%s", err.text);
}

static void load_xml(const char *xml)
{
    char path[] = "/tmp/volley-topology-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, xml, strlen(xml)), strlen(xml));
    close(fd);
    load_with("HWLOC_XMLFILE", path);
    unlink(path);
}

void node_topology_use(const char *synthetic)
{
    load_with("HWLOC_SYNTHETIC", synthetic);
}

/* A synthetic topology cannot have devices, so they are put beside the NUMA nodes of its XML. */
void node_topology_use_with_devices(const char *synthetic, const struct pci_device *devices,
                                    size_t count)
{
    node_topology_use(synthetic);
    char *plain;
    int size;
    assert_int_equal(hwloc_topology_export_xmlbuffer(topology->hwloc, &plain, &size, 0), 0);
    struct buffer xml = {0};
    const char *rest = plain;
    const char *next;
    for (unsigned node = 0; (next = strstr(rest + 1, "<object type=\"NUMANode\"")); node++) {
        buffer_append(&xml, (struct bytes){rest, (size_t)(next - rest)});
        rest = next;
        for (size_t i = 0; i < count; i++) {
            if (devices[i].numa_node != node)
                continue;
            buffer_printf(&xml,
                          "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" "
                          "pci_type=\"%s [0000:0000] 00\">%s</object>",
                          devices[i].bus, devices[i].type,
                          devices[i].children ? devices[i].children : "");
        }
    }
    buffer_append(&xml, bytes_of(rest));
    hwloc_free_xmlbuffer(topology->hwloc, plain);
    load_xml(buffer_text(&xml));
    buffer_free(&xml);
}

/* Cut out of an even machine, whose other CPUs are numbered from 8. */
void node_topology_use_hybrid(void)
{
    node_topology_use("pack:1 l2:3 core:4 pu:2(indexes=0,1,8,9,10,11,12,13,"
                      "2,3,14,15,16,17,18,19,4,20,5,21,6,22,7,23)");
    node_topology_mask("0-7");
    assert_int_equal(hwloc_topology_restrict(topology->hwloc, topology->allowed, 0), 0);
}

void node_topology_mask(const char *cpus)
{
    hwloc_bitmap_list_sscanf(topology->allowed, cpus);
}

struct topology *node_topology_topology(void)
{
    return topology;
}

static struct strings shell_words_of(const char *text)
{
    struct strings words = {0};
    if (text && *text)
        append_words(&words, text);
    return words;
}

struct policy *policy_of(const char *settings, struct error *err)
{
    struct strings words = shell_words_of(settings);
    struct policy *policy = policy_parse(&words, err);
    strings_free(&words);
    return policy;
}

static void append_word(struct buffer *list, const char *word)
{
    buffer_printf(list, "%s%s", list->len ? " " : "", word ? word : "-");
}

static void bind_and_record(const struct binding_request *request)
{
    if (topology_module.bind(topology, request, &outcome.bindings, &outcome.error) < 0)
        return;
    for (uint32_t i = 0; i < request->count; i++) {
        append_word(&outcome.cpus, outcome.bindings.ranks[i].cpus);
        append_word(&outcome.gpus, outcome.bindings.ranks[i].gpus);
    }
    topology_module.draw(topology, "n01", request, &outcome.bindings, &outcome.drawing);
}

const struct outcome *node_topology_try(struct trial trial)
{
    topology_module.free_bindings(&outcome.bindings);
    buffer_free(&outcome.cpus);
    buffer_free(&outcome.gpus);
    buffer_free(&outcome.drawing);
    outcome.error.text[0] = '\0';
    struct policy *policy = policy_of(trial.settings, &outcome.error);
    if (!policy)
        return &outcome;

    struct strings slots = shell_words_of(trial.slots);
    struct strings env = shell_words_of(trial.env);
    uint32_t *ranks = memory_zeroed(trial.ranks, sizeof *ranks);
    for (uint32_t i = 0; i < trial.ranks; i++)
        ranks[i] = i;
    bind_and_record(&(struct binding_request){
        .policy = policy,
        .is_alone = true,
        .count = trial.ranks,
        .ranks = ranks,
        .slots = (const char *const *)slots.items,
        .envp = env.items,
    });
    free(ranks);
    strings_free(&env);
    strings_free(&slots);
    policy_destroy(policy);
    return &outcome;
}

void assert_warning(const struct outcome *result, const char *warning)
{
    assert_string_equal(result->error.text, "");
    struct buffer lines = {0};
    for (enum warning_kind kind = 0; kind < WARNING_KIND_COUNT; kind++) {
        if (result->bindings.warnings[kind].len > 0)
            buffer_printf(&lines, "%s\n", buffer_text(&result->bindings.warnings[kind]));
    }
    if (warning)
        assert_contains(buffer_text(&lines), warning);
    else
        assert_string_equal(buffer_text(&lines), "");
    buffer_free(&lines);
}

static uint32_t count_words(const char *text)
{
    uint32_t count = 1;
    for (; *text; text++)
        count += *text == ' ';
    return count;
}

void assert_outcome(const char *settings, const char *slots, const char *cpus, const char *warning)
{
    struct trial trial = {.settings = settings, .ranks = count_words(cpus), .slots = slots};
    const struct outcome *result = node_topology_try(trial);
    assert_warning(result, warning);
    assert_string_equal(buffer_text(&result->cpus), cpus);
}

void assert_cpus(const char *settings, const char *cpus)
{
    assert_outcome(settings, NULL, cpus, NULL);
}

void assert_overlap(const char *settings, const char *cpus)
{
    assert_outcome(settings, NULL, cpus, "ranks overlap");
}

void assert_unmet(const char *settings, const char *slots, const char *complaint)
{
    struct trial trial = {.settings = settings, .ranks = 1, .slots = slots};
    const char *error = node_topology_try(trial)->error.text;
    assert_contains(error, complaint);
    assert_contains(error, "the node has ");
}
