/* MPI_Dims_create: of all ways to factor a number, finds one whose largest and smallest factor are
 * closest. A tie goes to the one whose small factors are larger. */
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"

#include <string.h>

enum {
    DIVISORS_MAX = 1600, /* no int has more */
    FACTORS_MAX = 31,    /* nor this many prime factors, so any further dimension is 1 */
};

struct factor_search {
    int divisors[DIVISORS_MAX]; /* ascending */
    int divisor_count;
    int primes[FACTORS_MAX]; /* ascending, each as often as it divides the number */
    int prime_count;
    int length;
    int trial[FACTORS_MAX]; /* descending */
    int best[FACTORS_MAX];
    int best_spread;
};

static void find_primes(struct factor_search *search, int number)
{
    int count = 0;
    for (; number % 2 == 0; number /= 2)
        search->primes[count++] = 2;
    for (int prime = 3; (int64_t)prime * prime <= number; prime += 2)
        for (; number % prime == 0; number /= prime)
            search->primes[count++] = prime;
    if (number > 1)
        search->primes[count++] = number;
    search->prime_count = count;
}

/* Gives each prime, from the largest on, to the factor that is then the smallest. */
static void guess(struct factor_search *search)
{
    int *best = search->best;
    int last = search->length - 1;
    for (int i = 0; i <= last; i++)
        best[i] = 1;
    for (int i = search->prime_count - 1; i >= 0; i--) {
        int factor = best[last] * search->primes[i];
        int place = last;
        for (; place > 0 && best[place - 1] < factor; place--)
            best[place] = best[place - 1];
        best[place] = factor;
    }
    search->best_spread = best[0] - best[last];
}

static bool guess_is_best(const struct factor_search *search)
{
    int count = search->prime_count;
    return search->length == 1 || count <= search->length ||
           search->primes[0] == search->primes[count - 1] || search->best_spread <= 1;
}

/* Multiplies the divisors so far by each prime in turn, and merges the two ascending lists. */
static void find_divisors(struct factor_search *search)
{
    int *divisors = search->divisors;
    int merged[DIVISORS_MAX];
    int count = 1;
    divisors[0] = 1;
    for (int i = 0; i < search->prime_count; i++) {
        int length = 0;
        int plain = 0;
        for (int j = 0; j < count; j++) {
            int product = divisors[j] * search->primes[i];
            for (; plain < count && divisors[plain] <= product; plain++)
                if (divisors[plain] < product)
                    merged[length++] = divisors[plain];
            merged[length++] = product;
        }
        count = length;
        memcpy(divisors, merged, count * sizeof *merged);
    }
    search->divisor_count = count;
}

static int largest_prime_in(const struct factor_search *search, int number)
{
    for (int i = search->prime_count - 1; i >= 0; i--)
        if (number % search->primes[i] == 0)
            return search->primes[i];
    return 1;
}

/* Exact while it fits an int, and otherwise larger than any. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    for (int i = 0; i < exponent && result <= INT_MAX; i++)
        result *= base;
    return result;
}

/* What every factor of the trial must reach for its spread to be no worse than the best. */
static int least_to_compete(const struct factor_search *search)
{
    int least = search->trial[0] - search->best_spread;
    return least > 1 ? least : 1;
}

static void keep_if_better(struct factor_search *search)
{
    int last = search->length - 1;
    int spread = search->trial[0] - search->trial[last];
    while (last > 0 && search->trial[last] == search->best[last])
        last--;
    bool wins_tie = search->trial[last] > search->best[last];
    if (spread < search->best_spread || (spread == search->best_spread && wins_tie)) {
        search->best_spread = spread;
        memcpy(search->best, search->trial, search->length * sizeof *search->best);
    }
}

/* Tries the ways in which the factors from POSITION on multiply to REST. */
static void extend(struct factor_search *search, int position, int rest)
{
    int left = search->length - position;
    if (left == 0) {
        keep_if_better(search);
        return;
    }
    int most = position > 0 ? search->trial[position - 1] : rest;
    int least = largest_prime_in(search, rest);
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= most; i++) {
        int factor = search->divisors[i];
        if (factor < least || power(factor, left) < rest || rest % factor != 0)
            continue;
        search->trial[position] = factor;
        if (power(least_to_compete(search), left - 1) > rest / factor)
            return; /* a larger factor would leave still less */
        extend(search, position + 1, rest / factor);
    }
}

int mpi_dims_create(int nnodes, int ndims, int dims[])
{
    if (nnodes <= 0)
        return fail(MPI_ERR_ARG, "nnodes is %d", nnodes);
    if (ndims < 0)
        return fail(MPI_ERR_DIMS, "ndims is %d", ndims);
    int code = check_array(dims, "dims", ndims, "ndims");
    if (code)
        return code;
    int rest = nnodes;
    int free_count = 0;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 0)
            return fail(MPI_ERR_DIMS, "dims[%d] is %d", i, dims[i]);
        if (dims[i] == 0)
            free_count++;
        else if (rest % dims[i] == 0)
            rest /= dims[i];
        else
            return fail(MPI_ERR_DIMS, "nnodes is %d, which the given dims do not divide", nnodes);
    }
    if (free_count == 0)
        return rest == 1
                   ? MPI_SUCCESS
                   : fail(MPI_ERR_DIMS, "nnodes is %d, which is not the product of dims", nnodes);

    struct factor_search search;
    search.length = free_count < FACTORS_MAX ? free_count : FACTORS_MAX;
    find_primes(&search, rest);
    guess(&search);
    if (!guess_is_best(&search)) {
        find_divisors(&search);
        extend(&search, 0, rest);
    }
    for (int i = 0, taken = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = taken < search.length ? search.best[taken++] : 1;
    return MPI_SUCCESS;
}
