#include "hydra_proxy/pmi/foreign_clients.h"

#include "base/text.h"
#include "pmi_wire/extensions.h"

bool foreign_clients_are_refused(const struct node *node)
{
    const struct job_spec *first = job_table_job(&node->job_table, 0);
    return first && first->embedded_mpi;
}

void foreign_clients_refuse(struct node *node, struct proc proc)
{
    node_report_failure(node, proc, 1,
                        "--embedded-mpi could not replace its MPI library: that is linked "
                        "statically or has an unknown name, or the program is setuid, or a wrapper "
                        "has dropped LD_AUDIT");
}

bool foreign_clients_is_refusal(struct bytes first)
{
    return bytes_start_with(first, "cmd=" REFUSAL_REQUEST " ");
}

void foreign_clients_report_refusal(struct node *node, struct proc proc, struct bytes refusal)
{
    bytes_split(&refusal, '\n');
    node_report_failure(node, proc, 1, text_excerpt(refusal).text);
}
