#include "output/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/utf8.h"
#include "berth/model/cause.h"
#include "berth/os/log.h"
#include "output/jobs.h"
#include "output/terminal.h"

const char *job_reason(struct arena *arena, const struct job_view *job)
{
    const char *words = cause_in_words(job->reason);

    return words ? text_format(arena, "%s (%s)", job->reason, words) : job->reason;
}

const char *hang_advice(struct arena *arena, const char *lead, const char *advice, int indent,
                        int width)
{
    const char *text = utf8_printable(arena, advice), *colon = strstr(text, ": ");

    if (!colon || width == 0 || indent + (int)strlen(text) <= width)
        return text_hang(arena, lead, text, indent, width);
    return text_format(
        arena, "%s\n%*s%s",
        text_hang(arena, lead, arena_copy(arena, text, colon + 1 - text), indent, width), indent,
        "", colon + strlen(": "));
}

void log_diagnosis(struct arena *arena, const struct job_view *job)
{
    if (job->detail)
        log_line("%s", text_hang(arena, "", job->detail, 2, output_width(stderr)));
    if (job->advice)
        log_line("%s", hang_advice(arena, "", job->advice, 0, output_width(stderr)));
}

void print_diagnosis(struct arena *arena, const struct job_view *job)
{
    print_fact(arena, "reason", job_reason(arena, job));
    print_fact(arena, "detail", job->detail);
    if (job->advice)
        puts(hang_advice(arena, "advice", job->advice, FACT_INDENT, output_width(stdout)));
}

void print_first_diagnosis(struct arena *arena, struct job_views tasks)
{
    FOR_EACH (task, tasks) {
        if (!task->advice)
            continue;
        putchar('\n');
        print_fact(arena, "such as", text_format(arena, "job %" PRId64, task->id));
        print_diagnosis(arena, task);
        return;
    }
}
