/* missing_symbols: finds what an object wants of MPI and no library has. The loader would report a
 * missing function only at its first call, which may come after hours. */
#pragma once

#include <link.h>

/* Refuses the program if FIRST or an object that was loaded after it wants such a symbol. */
void missing_symbols_check(const struct link_map *first);
