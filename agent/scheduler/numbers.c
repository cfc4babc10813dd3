#include "scheduler/numbers.h"

#include <stdlib.h>

#include "berth/base/text.h"

int64_t leading_number(const char *text, int64_t limit)
{
    int64_t number = strtoll(text, NULL, 10);

    return MIN(MAX(number, 0), limit);
}

int64_t leading_count(const char *text)
{
    return leading_number(text, LIMIT_COUNT);
}
