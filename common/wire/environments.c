#include "berth/wire/environments.h"

#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/wire/protocol.h"

#define SHORTEST_ID 4
#define LONGEST_PACKAGE 256

const char *const build_state_names[] = { "waiting", "building", "ready", "failed",
                                          "damaged", "removing", NULL };

#define RECORD struct build_view
const struct schema build_view_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(user), FIELD(file), FIELD(digest), FIELD(platform),
           FIELD(cuda), ENUM_FIELD(state, build_state_names), TIME_FIELD(started_at),
           TIME_FIELD(used_at), FIELD(build_s), FIELD(bytes), FIELD(folder), FIELD(log));
#undef RECORD

#define RECORD struct build_report
const struct schema build_report_schema = SCHEMA(LIST_FIELD(builds, build_view_schema));
#undef RECORD

#define RECORD struct versions
const struct schema versions_schema = SCHEMA(FIELD(platform), FIELD(packages), FIELD(is_pinned));
#undef RECORD

#define RECORD struct environment_view
const struct schema environment_view_schema =
    SCHEMA(FIELD(file), FIELD(digest), FIELD(platform), FIELD(packages));
#undef RECORD

#define RECORD struct environment_removal
const struct schema environment_removal_schema = STRICT_SCHEMA(FIELD(name), FIELD(clusters));
#undef RECORD

bool build_is_unfinished(const struct build_view *build)
{
    return build->state == BUILD_WAITING || build->state == BUILD_RUNNING;
}

bool build_is_named(const struct build_view *build, const char *name)
{
    return text_equal(build->file, text_or(text_after(name, "./"), name))
           || text_equal(build->file, name)
           || (strlen(name) >= SHORTEST_ID && text_after(build->digest, name));
}

bool is_package_version(const char *text)
{
    return text_made_of(text, LETTERS DIGITS "._+!-=@") && strchr(LETTERS DIGITS "_", *text)
           && strpbrk(text, "=@") && strlen(text) <= LONGEST_PACKAGE;
}

static bool fits(const char *text, size_t limit)
{
    return text && strlen(text) <= limit;
}

int build_report_check(const struct build_report *report, struct error *err)
{
    if (report->builds.count > LIMIT_BUILDS)
        return fail(err, ERROR_TOO_LARGE, "an agent reports at most %d builds", LIMIT_BUILDS);
    FOR_EACH (build, report->builds)
        if (!build->id || !is_hex(build->id, ATTEMPT_ID_LENGTH) || !build->digest
            || !is_hex(build->digest, DIGEST_LENGTH) || !fits(build->user, LIMIT_NAME)
            || !fits(build->file, LIMIT_LINE) || !fits(build->platform, LIMIT_NAME)
            || !fits(build->folder, 2 * LIMIT_LINE)
            || !fits(text_or(build->log, ""), LIMIT_BUILD_LOG) || build->build_s < 0
            || build->build_s > LIMIT_BUILD_S || build->bytes < 0)
            return fail(err, ERROR_INVALID, "a build's id, names, sizes or log are malformed");
    return 0;
}

int versions_check(const struct versions *versions, struct error *err)
{
    if (!fits(versions->platform, LIMIT_NAME) || versions->packages.count > LIMIT_PACKAGES)
        return fail(err, ERROR_INVALID, "versions need a short platform, and at most %d packages",
                    LIMIT_PACKAGES);
    FOR_EACH (package, versions->packages)
        if (!is_package_version(*package))
            return fail(err, ERROR_INVALID, "'%.80s' is not a package with its version", *package);
    return 0;
}
