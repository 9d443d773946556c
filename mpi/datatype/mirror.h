/* mirror: host memory that stands in for a buffer on a GPU, with the same layout. So code that
 * computes with addresses, or calls the user's functions, needs to know nothing of devices.
 *
 *   struct mirror *mirror = mirror_of(buffer, count, type);
 *   mirror_load(mirror);
 *   work_on(mirror_address(mirror, buffer));
 *   mirror_store(mirror);
 *   mirror_destroy(mirror);
 *
 * A buffer in host memory gets no mirror, and each function accepts NULL. */
#pragma once

#include "mpi/datatype/device_payload.h"

struct mirror;

/* For the COUNT parts of one buffer, as payload_of makes them. It retains their types. With
 * ON_STREAM, its memory is surely pinned, as the copies on a stream of the program's need it. */
struct mirror *mirror_create(const struct payload *parts, int count,
                             struct device_queue *on_stream);
void mirror_destroy(struct mirror *mirror);

struct mirror *mirror_of(const void *buffer, MPI_Count count, struct datatype *type);

/* What stands for ADDRESS, which may be MPI_BOTTOM. */
void *mirror_address(const struct mirror *mirror, const void *address);

/* Copy all parts from the device, or to it. A store leaves the gaps of a type alone. */
void mirror_load(struct mirror *mirror);
void mirror_store(struct mirror *mirror);

/* Starts one of those on QUEUE. */
void mirror_enqueue(struct mirror *mirror, struct device_queue *queue,
                    enum copy_direction direction);

/* Stores LENGTH bytes of the only part, from OFFSET on. */
void mirror_store_range(struct mirror *mirror, size_t offset, size_t length);
