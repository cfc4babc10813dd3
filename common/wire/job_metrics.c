#include "berth/wire/job_metrics.h"

#define RECORD struct metrics_receipt
const struct schema metrics_receipt_schema = SCHEMA(FIELD(position), FIELD(was_read));
#undef RECORD

int64_t metrics_part_start(int64_t position)
{
    return MAX(0, position - METRICS_OVERLAP);
}
