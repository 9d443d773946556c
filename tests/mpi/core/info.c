/* Info objects. */
#include "tests/mpi/queries.h"

#include <stdio.h>

CASE(info_keeps_its_keys_in_order, 1)
{
    MPI_Info info = info_with("a", "1");
    MPI_Info_set(info, "b", "2");
    MPI_Info_set(info, "c", "three");
    MPI_Info_set(info, "a", "one");
    MPI_Info copy;
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "b");
    CHECK(info_has(info, "a", "one") && info_has(info, "b", NULL) && info_has(copy, "b", "2"));
    char text[MPI_MAX_INFO_KEY];
    int length, flag;
    MPI_Info_get_nkeys(info, &length);
    MPI_Info_get_nthkey(info, 1, text);
    CHECK(length == 2 && strcmp(text, "c") == 0);

    MPI_Info_get(info, "c", 2, text, &flag);
    CHECK(flag && strcmp(text, "th") == 0);
    MPI_Info_get_string(info, "c", &length, text, &flag);
    CHECK(length == 6 && strcmp(text, "t") == 0);
    length = 0;
    MPI_Info_get_string(info, "a", &length, NULL, &flag);
    CHECK_EQUAL(length, 4);
    MPI_Info_get_valuelen(info, "c", &length, &flag);
    CHECK_EQUAL(length, 5);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
}

CASE(info_refuses_bad_arguments, 1)
{
    MPI_Info info = info_with("a", "1");
    MPI_Info environment = MPI_INFO_ENV;
    char *text = case_allocate(MPI_MAX_INFO_VAL + 2, 1);
    memset(text, 'x', MPI_MAX_INFO_VAL + 1);
    CHECK_REFUSED(MPI_Info_set(info, text, "1"), MPI_ERR_INFO_KEY, "key is longer");
    CHECK_REFUSED(MPI_Info_set(info, "", "1"), MPI_ERR_INFO_KEY, "key is empty");
    CHECK_REFUSED(MPI_Info_set(info, "a", text), MPI_ERR_INFO_VALUE, "value is longer");
    CHECK_REFUSED(MPI_Info_delete(info, "b"), MPI_ERR_INFO_NOKEY, "key is \"b\"");
    CHECK_REFUSED(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG, "n is 1");
    CHECK_REFUSED(MPI_Info_free(&environment), MPI_ERR_INFO, "MPI_INFO_ENV");
    MPI_Info_free(&info);
}

CASE(info_describes_the_start, 1)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", size);
    CHECK(info_has(MPI_INFO_ENV, "maxprocs", digits));
    CHECK(!info_has(MPI_INFO_ENV, "command", NULL));
    char *argv[] = {"program", "one", "two", NULL};
    MPI_Info info;
    MPI_Info_create_env(3, argv, &info);
    CHECK(info_has(info, "command", "program") && info_has(info, "argv", "one two"));
    CHECK(info_has(info, "maxprocs", NULL)); /* as before MPI_Init */
    MPI_Info_free(&info);
}
