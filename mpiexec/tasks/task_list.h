/* task_list: the tasks of a file, in which each line has the arguments of one mpiexec. Lines are
 * split as a shell would split them, and nothing in them is expanded. */
#pragma once

#include "base/strings.h"

#include <stdint.h>

struct listed_task {
    char *command;   /* its words, quoted in the one way that a journal has them */
    uint32_t repeat; /* how many earlier lines have the same words */
    uint32_t line;
};

/* Starts zeroed. */
struct task_list {
    struct listed_task *tasks;
    size_t count;
};

/* PATH is for messages. LIST needs freeing after a failure too. */
int task_list_parse(struct task_list *list, struct bytes text, const char *path, struct error *err);
void task_list_free(struct task_list *list);

void task_add_words(const struct listed_task *task, struct strings *words);
