#include "berth/wire/audit.h"

#define RECORD struct audit_view
const struct schema audit_view_schema =
    SCHEMA(FIELD(id), TIME_FIELD(at), FIELD(user), FIELD(via), FIELD(address), FIELD(action),
           FIELD(target), FIELD(owner), FIELD(details));
#undef RECORD
