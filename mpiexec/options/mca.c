#include "mpiexec/options/mca.h"

#include "base/interfaces.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/options/mca_hosts.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define ONLY_OUR_PROXY "only Volley's own proxy runs on other hosts, so unset it"

/* "A=1;B" is -x A=1 -x B. */
static int export_variables(struct parser *parser, const struct mca_setting *setting,
                            struct error *err)
{
    int result = 0;
    for (struct bytes rest = bytes_of(setting->value); rest.len > 0 && result >= 0;) {
        char *words[] = {text_from_bytes(bytes_split(&rest, ';')), NULL};
        if (*words[0])
            result = parse_export(&parser->config->all.env, words, err);
        free(words[0]);
    }
    return result;
}

static bool names_signal(struct bytes word, int signal)
{
    uint32_t number;
    if (bytes_to_number(word, NSIG, &number))
        return (int)number == signal;
    struct signal_name name = signals_name(signal);
    return word.len == strlen(name.text) && strncasecmp(word.data, name.text, word.len) == 0;
}

/* A signal that we do not pass on would end mpiexec, and so the job that meant to handle it. */
static int check_signals(struct parser *parser, const struct mca_setting *setting,
                         struct error *err)
{
    static const int passed_on[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                    SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    if (parser->config->dialect != DIALECT_OPEN_MPI)
        return 0;
    for (struct bytes rest = bytes_of(setting->value); rest.len > 0;) {
        struct bytes word = bytes_split(&rest, ',');
        bool is_passed_on = false;
        for (size_t i = 0; i < COUNT_OF(passed_on); i++)
            is_passed_on |= names_signal(word, passed_on[i]);
        if (!is_passed_on)
            return error_set(err,
                             "we cannot obey '%s'; SIGUSR1 and SIGUSR2 always reach the ranks, so "
                             "use one of those",
                             text_excerpt(word).text);
    }
    return 0;
}

/* clang-format off */
const struct mca_parameter mca_parameters[] = {
    /* Hosts and slots */
    {.names = "orte_default_hostfile, prte_default_hostfile", .act = mca_default_hostfile,
     .unset = "none"},
    {.names = "orte_default_dash_host, prte_default_dash_host", .act = mca_default_hosts},
    {.names = "ras", .act = mca_choose_allocation},
    {.names = "orte_allocation_required, prte_allocation_required",
     .act = mca_require_allocation},
    {.names = "rmaps_base_oversubscribe", .option = "--oversubscribe"},
    {.names = "rmaps_base_no_oversubscribe", .option = "--nooversubscribe"},
    {.names = "rmaps_base_no_schedule_local", .option = "-nolocal"},
    {.names = "rmaps_base_n_pernode, rmaps_ppr_n_pernode", .option = "-ppn", .unset = "0"},
    {.names = "rmaps_base_pernode, rmaps_ppr_pernode", .option = "-pernode"},
    {.names = "rmaps_base_bynode", .option = "-rr"},
    {.names = "rmaps_base_display_map, rmaps_base_display_devel_map", .option = "--display-map"},
    {.names = "orte_display_alloc, ras_base_display_alloc", .option = "--display-allocation"},
    {.names = "display", .option = "--display"},
    {.names = "orte_set_default_slots, prte_set_default_slots", .unset = "cores",
     .refusal = "use -ppn or --use-hwthread-cpus"},
    {.names = "prte_set_default_slots_override", .refusal = "use -ppn cores"},
    {.names = "orte_do_not_launch, prte_do_not_launch", .option = "--dry-run"},
    {.names = "orte_max_vm_size, prte_max_vm_size", .unset = "-1",
     .refusal = "name fewer hosts"},
    {.names = "ras_base_multiplier, ras_simulator_num_nodes", .unset = "1",
     .refusal = "use -launcher fork with made-up hosts"},

    /* Reaching other hosts */
    {.names = "plm", .act = mca_choose_launcher},
    {.names = "plm_rsh_agent, plm_ssh_agent, orte_rsh_agent, pls_rsh_agent, prte_ssh_agent",
     .act = mca_remote_shell},
    {.names = "plm_rsh_args, plm_ssh_args", .act = mca_remote_shell_args},
    {.names = "plm_rsh_force_rsh, plm_ssh_force_ssh", .option = "-launcher", .preset = "ssh"},
    {.names = "plm_rsh_disable_qrsh, plm_ssh_disable_qrsh", .act = mca_disable_qrsh},
    {.names = "plm_slurm_args", .act = mca_srun_args, .unset = "--external-launcher"},
    {.names = "orte_launch_agent", .unset = "orted", .refusal = ONLY_OUR_PROXY},
    {.names = "prte_launch_agent", .unset = "prted", .refusal = ONLY_OUR_PROXY},
    {.names = "oob_tcp_if_include, oob_tcp_include, prte_if_include", .option = "-iface",
     .prefix = INTERFACES_ONLY},
    {.names = "oob_tcp_if_exclude, oob_tcp_exclude, prte_if_exclude", .option = "-iface",
     .prefix = INTERFACES_NOT},
    {.names = "oob_tcp_dynamic_ipv4_ports, oob_tcp_static_ipv4_ports", .act = mca_ports},
    {.names = "plm_rsh_no_tree_spawn, plm_ssh_no_tree_spawn", .act = mca_no_tree},
    {.names = "routed_radix, rml_base_radix, prte_rml_radix", .option = "--fanout"},
    {.names = "orte_startup_timeout, prte_startup_timeout", .option = "--launch-timeout",
     .unset = "0"},

    /* Binding */
    {.names = "hwloc_base_binding_policy, hwloc_default_binding_policy, bindto, bind_to",
     .option = "-bind-to"},
    {.names = "hwloc_base_bind_to_core", .option = "-bind-to-core"},
    {.names = "hwloc_base_bind_to_socket", .option = "-bind-to-socket"},
    {.names = "hwloc_base_cpu_list, hwloc_base_cpu_set, hwloc_base_slot_list, "
              "hwloc_default_cpu_list", .option = "--cpu-set"},
    {.names = "hwloc_base_use_hwthreads_as_cpus, hwloc_default_use_hwthread_cpus",
     .option = "--use-hwthread-cpus"},
    {.names = "hwloc_base_report_bindings", .option = "-report-bindings"},
    {.names = "rmaps_base_mapping_policy, rmaps_base_schedule_policy, "
              "rmaps_default_mapping_policy, mapby, map_by", .option = "-map-by"},
    {.names = "rmaps_base_ranking_policy, rmaps_default_ranking_policy, rankby, rank_by",
     .option = "--rank-by"},
    {.names = "rmaps_base_bycore", .option = "-bycore"},
    {.names = "rmaps_base_byslot", .option = "-byslot"},
    {.names = "rmaps_base_cpus_per_proc, rmaps_base_cpus_per_rank", .option = "-cpus-per-proc",
     .unset = "0"},
    {.names = "rmaps_base_n_persocket, rmaps_ppr_n_persocket", .option = "-npersocket",
     .unset = "0"},
    {.names = "rmaps_base_pattern, rmaps_ppr_pattern", .option = "--ppr"},
    {.names = "rmaps_rank_file_path, orte_rankfile", .option = "--rankfile"},
    {.names = "hwloc_base_mem_alloc_policy, hwloc_default_mem_alloc_policy", .option = "-membind",
     .preset = "local", .unset = "none"},
    {.names = "rmaps", .act = mca_choose_mapper},
    {.names = "rmaps_rank_file_physical", .refusal = "give logical numbers, or use -bind-to user:"},
    {.names = "rmaps_dist_device", .refusal = "use -map-by numa, or a rank file"},
    {.names = "hwloc_base_topo_file, hwloc_use_topo_file, rmaps_base_topology",
     .refusal = "set HWLOC_XMLFILE, and HWLOC_THISSYSTEM=1"},

    /* Output */
    {.names = "orte_tag_output, iof_tag_output", .option = "--tag-output"},
    {.names = "orte_timestamp_output, iof_timestamp_output", .option = "--timestamp-output"},
    {.names = "iof_base_redirect_app_stderr_to_stdout", .option = "--merge-stderr-to-stdout"},
    {.names = "orte_xml_output, iof_xml_output, orte_xml_file", .refusal = "use --tag-output"},
    /* Its value lists ranks, so 0 does not mean false. */
    {.names = "orte_xterm", .option = "--xterm"},

    /* The ranks and their end */
    {.names = "mca_base_env_list", .act = export_variables},
    {.names = "mca_base_env_list_delimiter", .unset = ";", .refusal = "use -x for each variable"},
    {.names = "mca_base_envar_file_prefix", .refusal = "name the files with --tune"},
    {.names = "orte_fork_agent, odls_base_exec_agent",
     .refusal = "put that command before the program"},
    {.names = "orte_enable_recovery, state_base_recoverable, state_base_continuous, "
              "state_base_autorestart", .refusal = "-disable-auto-cleanup lets the others go on"},
    {.names = "ess_base_forward_signals, ess_hnp_forward_signals", .act = check_signals,
     .unset = "all"},
    {.names = "runtime_options, rtos", .option = "--runtime-options"},
    {.names = "orte_abort_on_non_zero_status, prte_abort_on_non_zero_status, "
              "state_base_error_non_zero_exit",
     .option = "--abort-on-failure"},
    {0},
};
/* clang-format on */

const struct mca_parameter *mca_find(struct bytes name)
{
    for (const struct mca_parameter *parameter = mca_parameters; parameter->names; parameter++) {
        if (options_spell(parameter->names, name))
            return parameter;
    }
    return NULL;
}

bool mca_is_unset(const struct mca_parameter *parameter, const char *value)
{
    return !*value || (parameter->unset && text_equal(value, parameter->unset));
}

static int set_option(struct parser *parser, const struct mca_setting *setting, struct error *err)
{
    const struct mca_parameter *parameter = setting->parameter;
    struct option_variable variable = {setting->source, parameter->option, parameter->prefix};
    if (parameter->preset && !text_is_true(setting->value))
        return 0;
    return parser_set_variable(parser, &variable,
                               parameter->preset ? parameter->preset : setting->value, err);
}

int mca_apply(struct parser *parser, const struct mca_setting *setting, struct error *err)
{
    const struct mca_parameter *parameter = setting->parameter;
    if (mca_is_unset(parameter, setting->value))
        return 0;
    if (parameter->option)
        return set_option(parser, setting, err);
    if (parameter->act && parameter->act(parser, setting, err) < 0)
        return error_prefix(err, "%s", setting->source);
    if (parameter->refusal && text_is_true(setting->value))
        return error_set(err, "%s: we do not have this setting of Open MPI's; %s", setting->source,
                         parameter->refusal);
    return 0;
}
