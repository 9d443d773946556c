/* queue_text: what a pool says about its jobs. */
#pragma once

#include "mpiexec/pool/queue.h"

/* Why REQUEST can never be granted. */
void queue_text_explain_misfit(const struct job_queue *queue, const struct pool_request *request,
                               struct error *err);

void queue_text_explain_wait(const struct job_queue *queue, const struct pool_job *job,
                             struct error *text);

/* Such as "n1:4,n2:2", with at most MOST_HOSTS of them. */
void queue_text_write_hosts(const struct job_queue *queue, const struct pool_job *job,
                            uint32_t most_hosts, struct buffer *out);

/* The report for --inspect. */
void queue_text_write_report(const struct job_queue *queue, double now, struct buffer *out);
