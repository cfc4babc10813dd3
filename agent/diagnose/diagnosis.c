#include "diagnose/diagnosis.h"

#include <string.h>

#include "berth/base/utf8.h"
#include "berth/model/cause.h"
#include "diagnose/failure_patterns.h"

/* What a job went on from for longer did not end it. The tracebacks of eight ranks fit. */
#define RECENT_LINES 500

#define LEAD_IN 120 /* bytes of a long line that are kept before its signature */

/* What has been read so far. */
struct clues {
    struct arena *arena;
    const char *verdict;
    struct diagnosis kill, fatal;    /* the last */
    struct diagnosis lack, old_lack; /* the first of the recent lines, and of the others */
    struct diagnosis symptom, warning;
    bool has_symptom, in_aftershock;
};

/* Without colours, which can split a signature, and without NULs. */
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

/* The part of a line that has the signature at AT, less what a progress bar drew before it. */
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

/* Whether PART gives SIGNATURE as a warning. The mere word may be the name of a folder. */
static bool only_warns(const char *part, const struct signature *signature)
{
    static const char *const marks[] = { "WARN", "Warning", "warning:", "[warning" };

    for (size_t i = 0, at; i < COUNT(marks); i++) {
        const char *mark = strstr(part, marks[i]);

        if (mark && signature_find(mark, &at) == signature)
            return true;
    }
    return false;
}

static void weigh_recent(struct clues *clues, enum sign sign, struct diagnosis found)
{
    switch (sign) {
    case SIGN_KILL:
        if (!clues->verdict || text_equal(clues->verdict, found.cause))
            clues->kill = found;
        break;
    case SIGN_FATAL:
        clues->fatal = found;
        break;
    case SIGN_LACK:
        keep_first(&clues->lack, found);
        break;
    case SIGN_SYMPTOM:
        if (found.cause && !(clues->in_aftershock && clues->symptom.cause))
            clues->symptom = found; /* an earlier import may have been optional */
        clues->has_symptom = true;
        break;
    case SIGN_GIVING_UP:
        keep_first(&clues->lack, clues->warning);
        break;
    case SIGN_OWN_ERROR:
        if (clues->in_aftershock)
            break;
        clues->fatal = clues->symptom = (struct diagnosis){ 0 };
        clues->has_symptom = false;
        if (text_equal(clues->lack.cause, CAUSE_NO_NETWORK)) /* a wrong module can explain one */
            clues->lack = (struct diagnosis){ 0 };
        break;
    case SIGN_AFTERSHOCK:
        clues->in_aftershock = true;
        break;
    case SIGN_HARMLESS:
        break;
    }
    if (found.cause)
        clues->in_aftershock = false;
}

/* The last RECENT lines of LOG are those that the run ended with. */
static void read_log(struct clues *clues, struct bytes log, size_t recent)
{
    struct texts lines = plain_lines(clues->arena, log);

    for (size_t i = 0, at; i < lines.count; i++) {
        const struct signature *signature = signature_find(lines.items[i], &at);

        if (!signature)
            continue;
        const char *part = around(clues->arena, lines.items[i], at);
        const char *next = i + 1 < lines.count ? lines.items[i + 1] : "";
        struct diagnosis found = { signature->cause,
                                   detail_of(clues->arena, part, signature->cause, next) };

        if (only_warns(part, signature))
            clues->warning = signature->sign == SIGN_LACK ? found : clues->warning;
        else if (lines.count - i <= recent)
            weigh_recent(clues, signature->sign, found);
        else if (signature->sign == SIGN_LACK)
            keep_first(&clues->old_lack, found);
    }
}

struct diagnosis diagnose(struct arena *arena, struct excerpt log)
{
    struct clues clues = { arena };

    read_log(&clues, log.head, 0);
    read_log(&clues, log.tail, RECENT_LINES);
    if (clues.kill.cause || clues.fatal.cause)
        return clues.kill.cause ? clues.kill : clues.fatal;
    if (clues.has_symptom && clues.old_lack.cause)
        return clues.old_lack;
    return clues.lack.cause || !clues.symptom.cause ? clues.lack : clues.symptom;
}

struct diagnosis diagnose_kill(struct arena *arena, const char *verdict, struct excerpt log)
{
    struct clues clues = { arena, verdict, .kill.cause = verdict };

    read_log(&clues, log.tail, RECENT_LINES);
    return clues.kill;
}
