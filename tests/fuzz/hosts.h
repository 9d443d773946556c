/* hosts: what the targets that parse host names share. */
#pragma once

#include "bootstrap/hosts/hostlist.h"

/* Whether the ranges in TEXT might name so many hosts that the fuzzer would crawl. */
bool may_name_many_hosts(struct bytes text);

/* Every host has slots, and is safe as an argument of ssh. */
void require_sound_hosts(const struct hostlist *list);
