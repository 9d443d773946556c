#include "bootstrap/hosts/host_name.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool host_name_is_address(const char *name)
{
    return strchr(name, ':') || (strchr(name, '.') && name[strspn(name, "0123456789.")] == '\0');
}

/* Removes the word after SEPARATOR if it names a network. Numbers above 0 stay, since "c-ib1" and
 * "c-ib2" may well be two hosts. */
static void remove_network(char *separator)
{
    static const char *const networks[] = {"ib", "ipoib", "opa", "hsn", "roce", "eth"};
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        const char *rest = text_after(separator + 1, networks[i]);
        if (rest && *rest == '0')
            rest++;
        if (rest && (*rest == '\0' || *rest == '.')) {
            memmove(separator, rest, strlen(rest) + 1);
            return;
        }
    }
}

char *host_name_plain(const char *name)
{
    char *plain = text_lower(name);
    char *dot = strchr(plain, '.');
    if (dot)
        remove_network(dot);
    char *dash = memrchr(plain, '-', strcspn(plain, "."));
    if (dash)
        remove_network(dash);
    return plain;
}

bool host_name_same_label(const char *a, const char *b)
{
    char *first = host_name_plain(a);
    char *second = host_name_plain(b);
    size_t length = strcspn(first, ".");
    bool same = length == strcspn(second, ".") && memcmp(first, second, length) == 0;
    free(first);
    free(second);
    return same;
}

bool host_name_same_series(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}
