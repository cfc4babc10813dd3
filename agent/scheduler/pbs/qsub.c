#include "scheduler/pbs/qsub.h"

#include <string.h>

#include "scheduler/command.h"
#include "scheduler/pbs/jobs.h"

/* The server's own refusals that end with time, as when a limit frees up. Nothing was queued. */
static const char *const temporary_refusals[] = {
    "qsub: would exceed", "qsub: maximum number of jobs", "qsub: queue is not enabled",
    "qsub: submit error (maximum number of jobs", "qsub: submit error (queue is not enabled"
};

/* A site's hook or filter chooses its own words, and only these phrases mean "not now". The last
 * phrase is PBS Pro's own, for a hook that took too long. */
static const char *const temporary_site_refusals[] = { "try again later", "temporarily",
                                                       "alarm call while running" };

/* With these errors qsub fails although the request may be sound, or may even have been
 * accepted. */
static const char *const faults[] = {
    "connect",   "communicat", "timed out",     "timeout",    "time out",         "end of file",
    "protocol",  "trqauthd",   "authenticat",   "credential", "system error",     "internal",
    "try again", "temporar",   "shutting down", "no space",   ") submitting job",
};

static enum error_kind kind_of_failure(const struct pbs_variant *variant, int status,
                                       const char *errors)
{
    const char *cause = pbs_past(errors, "qsub:");

    if (variant->site_refused(status, errors))
        return text_has_any(errors, temporary_site_refusals, COUNT(temporary_site_refusals))
                   ? ERROR_BUSY
                   : ERROR_REFUSED;
    if (text_has_any(errors, temporary_refusals, COUNT(temporary_refusals)))
        return ERROR_BUSY;
    return *cause && !text_has_any(cause, faults, COUNT(faults)) ? ERROR_REFUSED
                                                                 : ERROR_UNAVAILABLE;
}

static int read_error(struct arena *arena, const struct pbs_variant *variant,
                      struct process_result result, struct error *err)
{
    const char *usage = strstr(result.errors, "usage: qsub"); /* cut off: it would hide the cause */

    if (usage)
        result.errors = arena_copy(arena, result.errors, usage - result.errors);
    return fail(err,
                usage ? ERROR_REFUSED
                      : kind_of_failure(variant, result.status, text_lower(arena, result.errors)),
                "%s", scheduler_error_text(arena, "qsub", &result));
}

int pbs_read_qsub(struct arena *arena, const struct pbs_variant *variant,
                  const struct process_result *result, const char **id, struct error *err)
{
    struct texts ids = pbs_read_ids(arena, result->out);

    if (result->status != 0)
        return read_error(arena, variant, *result, err);
    if (ids.count == 0)
        return fail(err, ERROR_UNAVAILABLE, "qsub printed no job id");
    *id = pbs_plain_id(arena, *LIST_LAST(ids));
    return 0;
}
