#include "scheduler/pbs/stanza.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"

static void finish(struct stanzas *stanzas, const char *name, struct buf *body)
{
    if (name && body->size > 0)
        LIST_ADD(body->arena, *stanzas, { name, buf_text(body) });
    *body = (struct buf){ .arena = body->arena };
}

/* A large site lists a million lines, so none is copied but into its stanza. */
struct stanzas stanzas_read(struct arena *arena, const char *output, const char *label)
{
    struct stanzas stanzas = { 0 };
    struct buf body = { .arena = arena };
    const char *name = NULL;

    for (const char *line = output; *line; line += strspn(line, "\r\n")) {
        const char *end = line + strcspn(line, "\r\n"), *heading = text_after(line, label);

        if (*line == '\t') {
            buf_add(&body, line + 1, end - line - 1);
        } else if (*line == ' ') {
            line += strspn(line, " ");
            buf_add(&body, "\n", 1);
            buf_add(&body, line, end - line);
        } else if (heading && heading + strcspn(heading, BLANKS) == end) {
            finish(&stanzas, name, &body);
            name = arena_copy(arena, heading, end - heading);
        }
        line = end;
    }
    finish(&stanzas, name, &body);
    return stanzas;
}

const char *stanza_text(struct arena *arena, const struct stanza *stanza, const char *key)
{
    for (const char *line = strchr(stanza->body, '\n'); line; line = strchr(line + 1, '\n')) {
        const char *rest = text_after(line + 1, key);
        const char *value = rest ? text_after(rest, " = ") : NULL;

        if (value)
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
    return pbs_count(stanza_text(arena, stanza, key));
}

int64_t stanza_seconds(struct arena *arena, const struct stanza *stanza, const char *key)
{
    struct texts parts = text_split(arena, stanza_text(arena, stanza, key), ':');
    int64_t seconds = 0;

    FOR_EACH (part, parts)
        seconds = MIN(seconds * 60 + pbs_count(*part), LIMIT_TIME_S);
    return seconds;
}

int64_t stanza_mib(struct arena *arena, const struct stanza *stanza, const char *key)
{
    return pbs_mib(stanza_text(arena, stanza, key));
}

int64_t pbs_count(const char *text)
{
    int64_t number = strtoll(text, NULL, 10);

    return MIN(MAX(number, 0), LIMIT_COUNT);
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

const char *pbs_past(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);

    return found ? found + strlen(mark) : "";
}
