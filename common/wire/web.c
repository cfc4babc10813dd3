#include "berth/wire/web.h"

#define RECORD struct new_link
const struct schema new_link_schema = STRICT_SCHEMA(FIELD(read_only));
#undef RECORD

#define RECORD struct link
const struct schema link_schema = SCHEMA(FIELD(code));
#undef RECORD

#define RECORD struct session_view
const struct schema session_view_schema =
    SCHEMA(FIELD(user), FIELD(admin), FIELD(read_only), FIELD(version));
#undef RECORD

#define RECORD struct file_view
const struct schema file_view_schema =
    SCHEMA(FIELD(number), FIELD(path), FIELD(size), FIELD(too_large));
#undef RECORD

#define RECORD struct zip_request
const struct schema zip_request_schema = STRICT_SCHEMA(FIELD(jobs));
#undef RECORD

#define RECORD struct zip_plan
const struct schema zip_plan_schema = SCHEMA(FIELD(awaited), FIELD(to_ask), FIELD(absent),
                                             FIELD(files), FIELD(bytes), FIELD(refusal));
#undef RECORD
