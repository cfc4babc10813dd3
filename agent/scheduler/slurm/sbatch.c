/* A failed submission ends with one line of Slurm's own, which gives the text of an error number.
 * Only that line says what kind of failure it is: the lines before it are a plugin's or a banner's,
 * and may say anything. */
#include "scheduler/slurm/sbatch.h"

#include <string.h>

#include "scheduler/command.h"

#define LAST_LINE "Batch job submission failed: "

/* After these errors the job may have been accepted all the same. */
static const char *const unsure_errors[] = {
    "timed out",          "Unable to contact", "temporarily",    "Zero Bytes",
    "Transport endpoint", "onnection",         "uthentication",  "standby mode",
    "Unexpected message", "I/O error",         "socket error",   "send failure",
    "receive failure",    "Communication",     "Insane message",
};

/* With these errors Slurm refuses the job now, and may take it later. */
static const char *const temporary_errors[] = {
    "inactive or drain",       "down, drained or reserved",
    "in DOWN state",           "not available now",
    "submissions disabled",    "try again",
    "maintenance reservation", "not usable now",
};

/* Errors of sbatch itself or of its plugins. The job never reached slurmctld. */
static const char *const usage_errors[] = {
    "unrecognized option",
    "invalid option",
    "is ambiguous",
    "error: Invalid",
    "error: invalid",
    "mutually exclusive",
    "cli_filter plugin terminated",
};

/* Slurm has one error for all accounting limits, and the line before it names the limit:
 * "AssocGrpSubmitJobsLimit" or "QOSMaxSubmitJobPerUserLimit". */
static bool is_at_submit_limit(const char *error, const char *all)
{
    return strstr(error, "accounting/QOS policy")
           && (strstr(all, "MaxSubmit") || strstr(all, "GrpSubmit"));
}

static enum error_kind kind_of_failure(struct arena *arena, const char *errors)
{
    struct texts lines = text_words(arena, errors, "\n");
    const char *error = NULL;
    bool is_misuse = false;

    FOR_EACH (line, lines) {
        error = text_or(strstr(*line, LAST_LINE), error);
        is_misuse |=
            strstr(*line, "sbatch: ") && text_has_any(*line, usage_errors, COUNT(usage_errors));
    }
    if (!error)
        return is_misuse ? ERROR_REFUSED : ERROR_UNAVAILABLE;
    if (text_has_any(error, unsure_errors, COUNT(unsure_errors)))
        return ERROR_UNAVAILABLE;
    return text_has_any(error, temporary_errors, COUNT(temporary_errors))
                   || is_at_submit_limit(error, errors)
               ? ERROR_BUSY
               : ERROR_REFUSED;
}

int slurm_read_sbatch(struct arena *arena, const struct process_result *result, const char **id,
                      struct error *err)
{
    struct texts lines = text_words(arena, result->out, "\r\n");

    if (result->status != 0)
        return fail(err, kind_of_failure(arena, result->errors), "%s",
                    scheduler_error_text(arena, "sbatch", result));
    *id = NULL;
    FOR_EACH (line, lines) {
        const char *text =
            text_trim(arena, text_or(text_after(*line, "Submitted batch job "), *line));
        const char *number = text_until(arena, text, ";"); /* "4;cluster" */

        *id = read_integer(number, &(int64_t){ 0 }) ? number : *id;
    }
    return *id ? 0 : fail(err, ERROR_UNAVAILABLE, "sbatch printed no job id");
}
