/* error_classes: what the predefined error classes mean. */
#pragma once

/* NULL if CLASS is not one of them. */
const char *error_class_text(int class);
