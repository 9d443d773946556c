/* half: IEEE binary16, which not every compiler has. A float holds the sum or the product of two
 * so closely that rounding it again gives the right result. */
#pragma once

#include <stdint.h>

float half_to_float(uint16_t half);

/* To the nearest, and to the even one of two. */
uint16_t half_from_float(float value);
