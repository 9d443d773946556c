/* handlers: where the errors of file calls go. */
#pragma once

struct file;
struct object;

/* FILE's object, or with NULL the one that holds the handler of MPI_FILE_NULL. */
struct object *file_or_default(struct file *file);
