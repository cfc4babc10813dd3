#include "berth/wire/finding.h"

#include "berth/base/utf8.h"

const char *const gravity_names[] = { "ok", "warning", "problem", NULL };

#define RECORD struct finding
static const struct schema finding_schema =
    SCHEMA(FIELD(check), ENUM_FIELD(status, gravity_names), FIELD(detail), FIELD(fix));
#undef RECORD

#define RECORD struct checkup
const struct schema checkup_schema = SCHEMA(FIELD(ok), LIST_FIELD(findings, finding_schema));
#undef RECORD

void checkup_add(struct arena *arena, struct checkup *checkup, struct finding finding)
{
    finding.detail = utf8_inert(arena, text_or(finding.detail, ""));
    finding.fix = finding.fix ? utf8_inert(arena, finding.fix) : NULL;
    checkup->ok &= finding.status != FINDING_PROBLEM;
    LIST_ADD(arena, checkup->findings, finding);
}
