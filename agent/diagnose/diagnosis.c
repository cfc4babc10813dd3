/* Matches each line of a log against failure_patterns.c, and picks the match that ended the job. In
 * order of precedence: a kill by the scheduler; the last fatal error; the first missing module,
 * environment or network; and last a mere symptom, such as a failed import. */
#include "diagnose/diagnosis.h"

#include <string.h>

#include "berth/base/utf8.h"
#include "berth/model/cause.h"
#include "diagnose/failure_patterns.h"

/* An error that is followed by more lines than this did not end the job. The tracebacks of eight
 * ranks fit. */
#define RECENT_LINES 500

#define LEAD_IN 120 /* bytes of a long line that are kept before its match */

/* The matches in the lines that have been read so far. */
struct log_scan {
    struct arena *arena;
    const char *scheduler_cause;
    struct diagnosis kill, fatal; /* the last match of each kind */

    /* The first LINE_MISSING match among the recent lines, and the first before those lines. */
    struct diagnosis missing, old_missing;
    struct diagnosis symptom, warning;
    bool has_symptom, is_chained;
};

/* The log's lines without NULs and without colour codes, which can split a pattern. */
static struct texts plain_lines(struct arena *arena, struct bytes log)
{
    struct buf text = { .arena = arena };

    for (size_t i = 0; i < log.size; i++) {
        if (log.data[i] == '\033' && i + 1 < log.size && log.data[i + 1] == '[')
            for (i += 2; i < log.size && log.data[i] >= ' ' && log.data[i] < '@';)
                i++;
        else
            buf_add(&text, log.data[i] ? &log.data[i] : " ", 1);
    }
    return text_words(arena, buf_text(&text), "\n");
}

/* The part of a line around the match at offset AT, without what a progress bar drew before it. */
static const char *around(struct arena *arena, const char *line, size_t at)
{
    size_t start = at;

    while (start > 0 && line[start - 1] != '\r')
        start--;
    if (at - start > LIMIT_DETAIL / 2)
        for (start = at - LEAD_IN; (line[start] & 0xc0) == 0x80;)
            start++;
    return text_trim(arena, text_until(arena, line + start, "\r"));
}

/* Lmod breaks its line before it names the module. */
static const char *detail_of(struct arena *arena, const char *part, const char *cause,
                             const char *next)
{
    if (text_equal(cause, CAUSE_MISSING_MODULE) && !strpbrk(part, "\"'") && strchr(next, '"'))
        part = text_format(arena, "%s %s", part, text_trim(arena, next));
    return utf8_cut(arena, utf8_printable(arena, part), LIMIT_DETAIL);
}

static void keep_first(struct diagnosis *kept, struct diagnosis found)
{
    if (!kept->cause)
        *kept = found;
}

/* Whether PATTERN follows a warning mark in PART. A mark elsewhere may be a folder's name. */
static bool only_warns(const char *part, const struct failure_pattern *pattern)
{
    static const char *const marks[] = { "WARN", "Warning", "warning:", "[warning" };

    for (size_t i = 0, at; i < COUNT(marks); i++) {
        const char *mark = strstr(part, marks[i]);

        if (mark && failure_pattern_find(mark, &at) == pattern)
            return true;
    }
    return false;
}

static void note_recent(struct log_scan *scan, enum line_kind kind, struct diagnosis found)
{
    switch (kind) {
    case LINE_KILL:
        if (!scan->scheduler_cause || text_equal(scan->scheduler_cause, found.cause))
            scan->kill = found;
        break;
    case LINE_FATAL:
        scan->fatal = found;
        break;
    case LINE_MISSING:
        keep_first(&scan->missing, found);
        break;
    case LINE_SYMPTOM:
        if (found.cause && !(scan->is_chained && scan->symptom.cause))
            scan->symptom = found; /* an earlier import may have been optional */
        scan->has_symptom = true;
        break;
    case LINE_GAVE_UP:
        keep_first(&scan->missing, scan->warning);
        break;
    case LINE_BUG:
        if (scan->is_chained)
            break;
        scan->fatal = scan->symptom = (struct diagnosis){ 0 };
        scan->has_symptom = false;
        /* The program survived a missing network. A missing module, though, can explain a bug. */
        if (text_equal(scan->missing.cause, CAUSE_NO_NETWORK))
            scan->missing = (struct diagnosis){ 0 };
        break;
    case LINE_CHAINED:
        scan->is_chained = true;
        break;
    case LINE_FALSE_ALARM:
        break;
    }
    if (found.cause)
        scan->is_chained = false;
}

/* Only the last RECENT lines of LOG can have ended the run. In earlier lines only LINE_MISSING
 * counts. */
static void read_log(struct log_scan *scan, struct bytes log, size_t recent)
{
    struct texts lines = plain_lines(scan->arena, log);

    for (size_t i = 0, at; i < lines.count; i++) {
        const struct failure_pattern *pattern = failure_pattern_find(lines.items[i], &at);

        if (!pattern)
            continue;
        const char *part = around(scan->arena, lines.items[i], at);
        const char *next = i + 1 < lines.count ? lines.items[i + 1] : "";
        struct diagnosis found = { pattern->cause,
                                   detail_of(scan->arena, part, pattern->cause, next) };

        if (only_warns(part, pattern))
            scan->warning = pattern->kind == LINE_MISSING ? found : scan->warning;
        else if (lines.count - i <= recent)
            note_recent(scan, pattern->kind, found);
        else if (pattern->kind == LINE_MISSING)
            keep_first(&scan->old_missing, found);
    }
}

struct diagnosis diagnose(struct arena *arena, struct excerpt log)
{
    struct log_scan scan = { arena };

    read_log(&scan, log.head, 0);
    read_log(&scan, log.tail, RECENT_LINES);
    if (scan.kill.cause || scan.fatal.cause)
        return scan.kill.cause ? scan.kill : scan.fatal;
    if (scan.has_symptom && scan.old_missing.cause)
        return scan.old_missing;
    return scan.missing.cause || !scan.symptom.cause ? scan.missing : scan.symptom;
}

struct diagnosis diagnose_kill(struct arena *arena, const char *scheduler_cause, struct excerpt log)
{
    struct log_scan scan = { arena, scheduler_cause, .kill.cause = scheduler_cause };

    read_log(&scan, log.tail, RECENT_LINES);
    return scan.kill;
}
