/* The input is each thing that a pool and its jobs send, a file of tasks, and a journal. */
#include "base/text.h"
#include "job/inventory.h"
#include "mpiexec/lease/pool_terms.h"
#include "mpiexec/options/shell_words.h"
#include "mpiexec/tasks/journal.h"
#include "tests/fuzz/fuzz.h"

enum {
    NODE_COUNT = 3
};

static void unpack_terms(struct bytes input)
{
    struct inventory inventory;
    struct pool_offer offer = {0};
    struct pool_request request = {0};
    struct pool_grant grant = {0};
    inventory_unpack(input, &inventory);
    pool_offer_unpack(input, &offer);
    pool_request_unpack(input, NODE_COUNT, &request);
    pool_grant_unpack(input, NODE_COUNT, &grant);
    inventory_free(&inventory);
    pool_offer_free(&offer);
    pool_request_free(&request);
    pool_grant_free(&grant);
}

/* The first task must get the words of its line, but for a launcher's name before them. */
static void read_tasks(struct bytes input)
{
    struct task_list list = {0};
    struct error err;
    if (task_list_parse(&list, input, "FILE", &err) == 0 && list.tasks[0].line == 1 &&
        !bytes_start_with(input, "\xef")) {
        struct strings split = {0};
        struct strings words = {0};
        shell_words_split_line(&input, &split, &(size_t){0}, &err);
        task_add_words(&list.tasks[0], &words);
        size_t skipped = split.count - words.count;
        REQUIRE(skipped <= 1);
        REQUIRE(strings_equal(&(struct strings){split.items + skipped, words.count}, &words));
        strings_free(&split);
        strings_free(&words);
    }
    task_list_free(&list);
}

void fuzz_one(struct bytes input)
{
    unpack_terms(input);
    read_tasks(input);
    struct journal journal = {0};
    struct error err;
    journal_parse(&journal, input, &err);
    journal_close(&journal);
}
