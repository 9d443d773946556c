/* units: the numbers of a platform file, such as "1.25GBps", "50us" and "2Gf". */
#pragma once

#include "base/error.h"

enum quantity {
    QUANTITY_TIME,      /* in seconds */
    QUANTITY_BANDWIDTH, /* in bytes a second, above 0 */
    QUANTITY_SPEED,     /* in flops a second, above 0 */
};

int units_parse(const char *text, enum quantity quantity, double *value, struct error *err);
