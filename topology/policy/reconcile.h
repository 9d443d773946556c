/* reconcile: settles what a policy's settings mean together, and what holds where none says how
 * to bind. After it the bind rule alone says what a rank gets. */
#pragma once

#include "topology/policy/rules.h"

int reconcile(struct policy *policy, struct error *err);
