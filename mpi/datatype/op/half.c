#include "mpi/datatype/op/half.h"

#include <math.h>

enum {
    SIGN = 0x8000,
    INFINITE = 0x7c00,
    NOT_A_NUMBER = 0x7e00,
    FRACTION_BITS = 10,
    LEADING_ONE = 1 << FRACTION_BITS,
    LEAST_SCALE = -24, /* the smallest number is two to this power */
};

float half_to_float(uint16_t half)
{
    int magnitude = half & ~SIGN;
    int exponent = magnitude >> FRACTION_BITS;
    int fraction = magnitude % LEADING_ONE;
    float value;
    if (magnitude >= INFINITE)
        value = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        value = ldexpf((float)fraction, LEAST_SCALE);
    else
        value = ldexpf((float)(LEADING_ONE + fraction), LEAST_SCALE + exponent - 1);
    return half & SIGN ? -value : value;
}

uint16_t half_from_float(float value)
{
    int sign = signbit(value) ? SIGN : 0;
    float magnitude = fabsf(value);
    if (isnan(value))
        return NOT_A_NUMBER;
    if (magnitude >= 0x1p16F)
        return (uint16_t)(sign | INFINITE);
    int scale = magnitude < 0x1p-14F ? LEAST_SCALE : ilogbf(magnitude) - FRACTION_BITS;
    /* The leading one, and a carry from rounding, add to the exponent. */
    int digits = (int)lrintf(ldexpf(magnitude, -scale));
    return (uint16_t)(sign | (((scale - LEAST_SCALE) << FRACTION_BITS) + digits));
}
