#include "tests/unit/topology/machines.h"

#define A100 "0302 [10de:20b0]"
#define MI250X "0380 [1002:740c]"
#define MI300X "1200 [1002:74a1]"
#define MAX_1550 "0380 [8086:0bd5]"
#define ASPEED "0300 [1a03:2000]"
#define ES1000 "0300 [1002:515e]"
#define NVSWITCH "0680 [10de:1af1]"

#define NVML(name, uuid)                                                                           \
    "<object type=\"OSDev\" name=\"" name "\" osdev_type=\"1\">"                                   \
    "<info name=\"NVIDIAUUID\" value=\"" uuid "\"/></object>"

#define USE(synthetic, devices)                                                                    \
    node_topology_use_with_devices(synthetic, devices, COUNT_OF(devices))

static const struct pci_device two_on_each_socket[] = {
    {0, 0x03, ASPEED, NULL},
    {0, 0x17, A100, NVML("nvml0", "GPU-aaaa-0")},
    {0, 0x31, A100, NVML("nvml1", "GPU-bbbb-1")},
    {1, 0xb1, A100, NVML("nvml2", "GPU-cccc-2")},
    {1, 0xca, A100, NVML("nvml3", "GPU-dddd-3")},
};

/* On many AMD boards the bus numbers run against those of the NUMA nodes. */
static const struct pci_device eight_in_reverse[] = {
    {0, 0xc1, MI250X, NULL}, {0, 0xc6, MI250X, NULL}, {1, 0x81, MI250X, NULL},
    {1, 0x86, MI250X, NULL}, {2, 0x41, MI250X, NULL}, {2, 0x46, MI250X, NULL},
    {3, 0x11, MI250X, NULL}, {3, 0x16, MI250X, NULL}, {3, 0x01, ES1000, NULL},
};

static const struct outcome *try_gpus(const char *settings, uint32_t ranks, const char *env)
{
    return node_topology_try((struct trial){.settings = settings, .ranks = ranks, .env = env});
}

/* ENV is that of the last rank. */
static void assert_gpus(const struct outcome *outcome, const char *gpus, const char *env)
{
    assert_warning(outcome, NULL);
    assert_string_equal(buffer_text(&outcome->gpus), gpus);
    if (env)
        assert_strings(&outcome->bindings.ranks[outcome->bindings.count - 1].env, env);
}

TEST(a_rank_gets_the_gpus_of_its_socket)
{
    USE(TWO_SOCKETS, two_on_each_socket);
    assert_gpus(try_gpus("gpus-per-proc 1 bind-to socket", 4, NULL), "0 2 1 3",
                "CUDA_VISIBLE_DEVICES=3|CUDA_DEVICE_ORDER=PCI_BUS_ID");
    const struct outcome *outcome = try_gpus("gpus-per-proc 2 bind-to user:7,0", 2, NULL);
    assert_gpus(outcome, "2,3 0,1", NULL);
    assert_contains(buffer_text(&outcome->drawing), "[....][...+] CPUs 7  GPUs 2,3\n");
}

TEST(unbound_ranks_get_gpus_in_order)
{
    USE(TWO_SOCKETS, two_on_each_socket);
    assert_gpus(try_gpus("gpus-per-proc 1", 4, NULL), "0 1 2 3", NULL);
    node_topology_mask("4-7");
    assert_gpus(try_gpus("gpus-per-proc 1", 3, NULL), "2 3 0", NULL);
}

TEST(gpus_are_shared_only_when_all_are_taken)
{
    USE(TWO_SOCKETS, two_on_each_socket);
    assert_gpus(try_gpus("gpus-per-proc 1 bind-to core", 4, NULL), "0 1 2 3", NULL);
    const struct outcome *outcome = try_gpus("gpus-per-proc 1 bind-to core", 8, NULL);
    assert_string_equal(buffer_text(&outcome->gpus), "0 1 0 1 2 3 2 3");
    assert_warning(outcome, "ranks share GPUs: 8 ranks want 1 each, of 4");
    assert_string_equal(buffer_text(&try_gpus("gpus-per-proc 3", 2, NULL)->gpus), "0,1,2 0,1,3");
    assert_warning(try_gpus("gpus-per-proc 1 bind-to core", 9, NULL), "CPU 0\nranks share GPUs");
}

TEST(more_gpus_than_the_node_has_is_an_error)
{
    USE(TWO_SOCKETS, two_on_each_socket);
    assert_contains(try_gpus("gpus-per-proc 5", 1, NULL)->error.text, "the node has 4 GPUs");
    assert_contains(try_gpus("gpus-per-proc 1", 1, "CUDA_VISIBLE_DEVICES=")->error.text,
                    "has 4 GPUs, and CUDA_VISIBLE_DEVICES= leaves 0");
    const struct pci_device no_gpus[] = {{0, 3, ASPEED, NULL}, {0, 4, NVSWITCH, NULL}};
    USE(TWO_SOCKETS, no_gpus);
    assert_contains(try_gpus("gpus-per-proc 1", 1, NULL)->error.text, "has no NVIDIA, AMD or");
}

TEST(gpus_are_chosen_within_an_inherited_list)
{
    USE(TWO_SOCKETS, two_on_each_socket);
    const char *settings = "gpus-per-proc 1 bind-to socket";
    assert_gpus(try_gpus(settings, 2, "CUDA_VISIBLE_DEVICES=3,1"), "1 3", "CUDA_VISIBLE_DEVICES=3");
    assert_gpus(try_gpus(settings, 2, "CUDA_VISIBLE_DEVICES=GPU-cccc,GPU-aaaa-0"),
                "GPU-aaaa-0 GPU-cccc", NULL);
    assert_gpus(try_gpus(settings, 2, "CUDA_VISIBLE_DEVICES=MIG-1,MIG-2"), "MIG-1 MIG-2", NULL);
    assert_warning(try_gpus(settings, 2, "CUDA_VISIBLE_DEVICES=0,0,-1,2"), "of 1");
}

TEST(gpus_that_the_driver_does_not_list_have_no_number)
{
    const struct pci_device half_hidden[] = {
        {0, 0x17, A100, NULL},
        {0, 0x31, A100, NVML("nvml0", "GPU-bbbb-1")},
        {1, 0xb1, A100, NVML("nvml1", "GPU-cccc-2")},
    };
    USE(TWO_SOCKETS, half_hidden);
    assert_gpus(try_gpus("gpus-per-proc 1 bind-to user:7,0", 2, NULL), "1 0", NULL);
}

TEST(gpus_are_numbered_by_their_bus_and_chosen_by_their_numa_node)
{
    USE(FOUR_NUMA_NODES, eight_in_reverse);
    assert_gpus(try_gpus("gpus-per-proc 1 bind-to core", 8, NULL), "6 7 4 5 2 3 0 1",
                "ROCR_VISIBLE_DEVICES=1");
    assert_gpus(try_gpus("gpus-per-proc 4 bind-to socket", 2, NULL), "4,5,6,7 0,1,2,3", NULL);
}

TEST(a_rank_with_no_gpu_left_beside_it_does_not_take_that_of_a_later_rank)
{
    USE(FOUR_NUMA_NODES, eight_in_reverse);
    assert_gpus(try_gpus("gpus-per-proc 2 bind-to core", 3, NULL), "6,7 0,1 4,5", NULL);
}

TEST(the_list_of_hip_counts_within_that_of_rocr)
{
    USE(FOUR_NUMA_NODES, eight_in_reverse);
    assert_gpus(try_gpus("gpus-per-proc 1 bind-to socket", 2,
                         "ROCR_VISIBLE_DEVICES=2,3,6,7 HIP_VISIBLE_DEVICES=1,2"),
                "6 3", "ROCR_VISIBLE_DEVICES=3|HIP_VISIBLE_DEVICES=0");
    assert_gpus(try_gpus("gpus-per-proc 2", 1, "CUDA_VISIBLE_DEVICES=4,5"), "4,5",
                "ROCR_VISIBLE_DEVICES=4,5|CUDA_VISIBLE_DEVICES=0,1");
}

TEST(the_vendor_with_the_most_gpus_is_used)
{
    const struct pci_device mixed[] = {
        {0, 0x02, "0300 [10de:1fb1]", NULL}, {0, 0x11, MI300X, NULL}, {1, 0x91, MI300X, NULL}};
    USE(TWO_SOCKETS, mixed);
    assert_gpus(try_gpus("gpus-per-proc 1", 2, NULL), "0 1", "ROCR_VISIBLE_DEVICES=1");
}

TEST(level_zero_counts_tiles_unless_its_hierarchy_is_composite)
{
    const struct pci_device cards[] = {{0, 0x18, MAX_1550, NULL}, {1, 0x9a, MAX_1550, NULL}};
    USE(TWO_SOCKETS, cards);
    const char *settings = "gpus-per-proc 1 bind-to socket";
    assert_gpus(try_gpus(settings, 4, "ZE_AFFINITY_MASK="), "0 2 1 3",
                "ZE_AFFINITY_MASK=3|ZE_ENABLE_PCI_ID_DEVICE_ORDER=1");
    assert_gpus(try_gpus(settings, 2, "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"), "0 1", NULL);
    assert_gpus(
        try_gpus(settings, 2, "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=1.0,0.1"),
        "0.1 1.0", "ZE_AFFINITY_MASK=1.0");
}
