/* Reads numbers in a scheduler's output, which may be malformed or out of range. Pure. */
#ifndef AGENT_SCHEDULER_NUMBERS_H
#define AGENT_SCHEDULER_NUMBERS_H

#include "berth/base/limits.h"

/* The number that TEXT starts with, kept between 0 and LIMIT; 0 if there is none. */
int64_t leading_number(const char *text, int64_t limit);

/* leading_number() for a count of GPUs, CPUs, nodes or tasks, whose limit is LIMIT_COUNT. */
int64_t leading_count(const char *text);

#endif
