/* duration: reads a length of time in the forms that timeout(1), Slurm and Open MPI take. */
#pragma once

#include <stdbool.h>

/* "90" or "0.5"; "5m" or "1h30m", with ms, s, m, h and d; "MM:SS", "HH:MM:SS" and "DD:HH:MM:SS";
 * "DD-HH", "DD-HH:MM" and "DD-HH:MM:SS". */
bool duration_parse(const char *text, double *seconds);
