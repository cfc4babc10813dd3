#include "scheduler/pbs/stanza.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "berth/base/limits.h"
#include "scheduler/numbers.h"

#define LONGEST_BODY (8 * MIB) /* more than any job has; the rest is passed over */

static void finish(struct stanza_reader *reader)
{
    struct arena scratch = { 0 };

    if (reader->has_heading && reader->body.size > 0)
        reader->take(reader->context, &scratch,
                     &(struct stanza){ buf_text(&reader->name), buf_text(&reader->body) });
    arena_free(&scratch);
    reader->name.size = reader->body.size = 0;
}

/* A large site lists millions of lines, so the same two buffers serve every stanza. */
void stanza_reader_add(void *context, const char *line)
{
    struct stanza_reader *reader = context;
    const char *end = line + strcspn(line, "\r"), *heading;

    reader->name.arena = reader->body.arena = &reader->arena;
    reader->body.limit = LONGEST_BODY;
    if (*line == '\t') {
        buf_add(&reader->body, line + 1, end - line - 1);
    } else if (*line == ' ') {
        line += strspn(line, " ");
        buf_add(&reader->body, "\n", 1);
        buf_add(&reader->body, line, end - line);
    } else if (end > line && (heading = text_after(line, reader->label))
               && heading + strcspn(heading, BLANKS) == end) {
        finish(reader);
        buf_add(&reader->name, heading, end - heading);
        reader->has_heading = true;
    }
}

void stanza_reader_end(struct stanza_reader *reader)
{
    finish(reader);
    arena_free(&reader->arena);
}

struct stanza stanza_copy(struct arena *arena, const struct stanza *stanza)
{
    return (struct stanza){ text_copy(arena, stanza->name), text_copy(arena, stanza->body) };
}

const char *stanza_text(struct arena *arena, const struct stanza *stanza, const char *key)
{
    for (const char *at = strstr(stanza->body, key); at; at = strstr(at + 1, key)) {
        const char *value = text_after(at + strlen(key), " = ");

        if (value && at > stanza->body && at[-1] == '\n')
            return text_until(arena, value, "\n");
    }
    return "";
}

bool stanza_flag(struct arena *arena, const struct stanza *stanza, const char *key)
{
    return text_equal(stanza_text(arena, stanza, key), "True");
}

int64_t stanza_count(struct arena *arena, const struct stanza *stanza, const char *key)
{
    return leading_count(stanza_text(arena, stanza, key));
}

int64_t stanza_seconds(struct arena *arena, const struct stanza *stanza, const char *key)
{
    struct texts parts = text_split(arena, stanza_text(arena, stanza, key), ':');
    int64_t seconds = 0;

    FOR_EACH (part, parts)
        seconds = MIN(seconds * 60 + leading_count(*part), LIMIT_TIME_S);
    return seconds;
}

int64_t stanza_mib(struct arena *arena, const struct stanza *stanza, const char *key)
{
    return pbs_mib(stanza_text(arena, stanza, key));
}

int64_t pbs_mib(const char *text)
{
    static const char prefixes[] = "kmgtp";
    char *unit;
    double mib = (double)strtoll(text, &unit, 10) / (double)MIB;
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;

    for (const char *step = prefixes; prefix && step <= prefix; step++)
        mib *= (double)KIB;
    return (int64_t)MIN(MAX(mib, 0), (double)LIMIT_MEM_MIB);
}

bool pbs_is_amount(const char *text)
{
    static const char *const units[] = { "", "b", "kb", "mb", "gb", "tb" };
    size_t digits = strspn(text, DIGITS);

    for (size_t i = 0; digits > 0 && i < COUNT(units); i++)
        if (strcasecmp(text + digits, units[i]) == 0)
            return true;
    return false;
}

const char *pbs_past(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);

    return found ? found + strlen(mark) : "";
}
