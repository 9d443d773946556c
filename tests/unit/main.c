/* Runs the unit tests: all of them, or those of the files whose names contain the argument. */
#include "base/text.h"
#include "mpiexec/options/options.h"
#include "tests/unit/random.h"

#include <stdio.h>

static const char **files;
static struct CMUnitTest *tests;
static size_t test_count;

void check_register(const char *file, const char *name, CMUnitTestFunction function)
{
    files = memory_grow(files, test_count, sizeof *files);
    tests = memory_grow(tests, test_count, sizeof *tests);
    files[test_count] = text_basename(file);
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

static size_t end_of_group(size_t first)
{
    size_t end = first;
    while (end < test_count && text_equal(files[end], files[first]))
        end++;
    return end;
}

static void forget_defaults_of_caller(void)
{
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++)
        unsetenv(variable->name);
    setenv("VOLLEY_DIALECT", "hydra", 1);
    setenv("HYDRA_CONFIG_FILE", "/dev/null", 1);
}

int main(int argc, char **argv)
{
    forget_defaults_of_caller();
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* Now too, because a sanitizer leaves no chance to say it afterwards. */
    printf("VOLLEY_TEST_SEED=%u\n", random_seed());

    size_t ran = 0;
    int failed = 0;
    for (size_t first = 0; first < test_count; first = end_of_group(first)) {
        if (argc > 1 && !strstr(files[first], argv[1]))
            continue;
        size_t count = end_of_group(first) - first;
        printf("%s\n", files[first]);
        failed += _cmocka_run_group_tests(files[first], tests + first, count, NULL, NULL);
        ran += count;
    }
    printf("%d of %zu tests failed with VOLLEY_TEST_SEED=%u\n", failed, ran, random_seed());
    return failed == 0 && ran > 0 ? 0 : 1;
}
