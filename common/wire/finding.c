#include "berth/wire/finding.h"

#include "berth/base/utf8.h"

const char *const severity_names[] = { "ok", "warning", "problem", NULL };

#define RECORD struct finding
static const struct schema finding_schema =
    SCHEMA(FIELD(check), ENUM_FIELD(status, severity_names), FIELD(detail), FIELD(fix));
#undef RECORD

#define RECORD struct check_results
const struct schema check_results_schema = SCHEMA(FIELD(ok), LIST_FIELD(findings, finding_schema));
#undef RECORD

void check_results_add(struct arena *arena, struct check_results *results, struct finding finding)
{
    finding.detail = utf8_printable(arena, text_or(finding.detail, ""));
    finding.fix = finding.fix ? utf8_printable(arena, finding.fix) : NULL;
    results->ok &= finding.status != FINDING_PROBLEM;
    LIST_ADD(arena, results->findings, finding);
}
