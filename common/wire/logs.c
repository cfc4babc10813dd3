#include "berth/wire/logs.h"

#define RECORD struct log_extent
const struct schema log_extent_schema = SCHEMA(FIELD(size), FIELD(cut));
#undef RECORD
