#include "script/directives.h"

#include <string.h>
#include <strings.h>

#define MOST_WARNINGS 20

/* What web pages and word processors make of a typed line. A dash that starts a word may have
 * been two. */
static const struct {
    const char *pasted, *typed;
} look_alikes[] = {
    { "\xc2\xa0", " " }, { "–-", "--" }, { "-–", "--" }, { "––", "--" },
    { "—", "--" },       { "–", "--" },  { "“", "\"" },  { "”", "\"" },
};

static const char *as_typed(struct arena *arena, const char *line)
{
    struct buf typed = { .arena = arena };

    for (const char *at = line; *at;) {
        bool starts_word = at > line && strchr(BLANKS, at[-1]);
        const char *rest = NULL, *put = NULL;

        for (size_t i = 0; i < COUNT(look_alikes) && !rest; i++) {
            put = look_alikes[i].typed;
            rest = *put != '-' || (starts_word && !strchr(BLANKS, at[strnlen(at, 3)]))
                       ? text_after(at, look_alikes[i].pasted)
                       : NULL;
        }
        if (rest && *put == '-' && *rest && strchr(BLANKS, rest[1])) /* "–t 10" */
            put = "-";
        buf_add(&typed, rest ? put : at, rest ? strlen(put) : 1);
        at = rest ? rest : at + 1;
    }
    return buf_text(&typed);
}

/* Quotes group, a backslash escapes, and a '#' outside quotes ends the line. */
static int split(struct arena *arena, const char *text, struct texts *words, struct error *err)
{
    while (text += strspn(text, BLANKS), *text && *text != '#') {
        struct buf word = { .arena = arena };
        char quote = 0;

        for (; *text && (quote || !strchr(BLANKS "#", *text)); text++) {
            if (*text == '\\' && text[1])
                buf_add(&word, ++text, 1);
            else if (quote ? *text == quote : strchr("'\"", *text) != NULL)
                quote = (char)(quote ? 0 : *text);
            else
                buf_add(&word, text, 1);
        }
        if (quote)
            return fail(err, ERROR_INVALID, "a %c is not closed", quote);
        LIST_ADD(arena, *words, buf_text(&word));
    }
    return 0;
}

int directive_failed(const struct directive *directive, struct error *err)
{
    return fail(err, ERROR_INVALID, "line %zu: %s\n    %.200s", directive->number, err->text,
                directive->line);
}

/* Why the scheduler would pass over a line that looks like a directive, or NULL. */
static const char *why_ignored(const char *line, const char *prefix, bool in_header)
{
    if (!text_after(line + strspn(line, BLANKS), prefix))
        return "it is not in capitals";
    if (!text_after(line, prefix))
        return "it is indented";
    return in_header ? NULL : "it comes after the first command";
}

int directives_find(struct arena *arena, const char *script, const char *prefix,
                    struct directives *directives, struct texts *warnings, struct error *err)
{
    struct texts lines = text_split(arena, script, '\n');
    bool in_header = true;

    *directives = (struct directives){ 0 };
    for (size_t i = 0; i < lines.count; i++) {
        struct directive directive = { i + 1, lines.items[i] };
        const char *start = directive.line + strspn(directive.line, BLANKS);

        in_header &= !*start || *start == '#';
        if (strncasecmp(start, prefix, strlen(prefix)) != 0)
            continue;
        const char *problem = why_ignored(directive.line, prefix, in_header);

        if (problem && strchr(start, '-') && warnings->count < MOST_WARNINGS)
            LIST_ADD(arena, *warnings,
                     text_format(arena,
                                 "line %zu is ignored, as the scheduler would, since %s: %.200s",
                                 i + 1, problem, start));
        if (problem)
            continue;
        if (split(arena, as_typed(arena, start + strlen(prefix)), &directive.words, err) < 0)
            return directive_failed(&directive, err);
        LIST_ADD(arena, *directives, directive);
    }
    return 0;
}
