/* option_values: reads and checks the value of an option. Each parser's comment names the type of
 * its target. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* WORDS are the option's value and all that follow it. Returns how many it took, or -1. */
typedef int option_parser(void *target, char *const *words, struct error *err);

/* None. */
option_parser parse_ignored;

/* const char * */
option_parser parse_text, parse_pattern, parse_rank_list, parse_ports, parse_limits, parse_universe,
    parse_error_handler, parse_profile;

/* uint32_t */
option_parser parse_ranks, parse_node_count, parse_branch_count;

/* double */
option_parser parse_seconds, parse_some_seconds, parse_time_limit, parse_launch_timeout,
    parse_scale;

/* struct strings */
option_parser parse_listed, parse_pset, parse_variable, parse_export, parse_launcher_args,
    parse_comma_list;
option_parser parse_mca, parse_prte_mca, parse_pmix_mca;

/* An enum, and an int that holds one. */
option_parser parse_launcher, parse_host_order, parse_inheritance, parse_dialect;

/* struct command_segment, struct singleton and struct job_config. */
option_parser parse_variable_list;
option_parser parse_singleton;
option_parser parse_ranks_per_node, parse_inspect, parse_machine_file, parse_platform;

/* struct job_config. This is in help.c. */
option_parser parse_help;
option_parser parse_binding, parse_per_socket, parse_per_object;

/* struct job_config. These are in option_directives.c. */
option_parser parse_display, parse_runtime_options, parse_trace, parse_debug;
