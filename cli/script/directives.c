#include "script/directives.h"

#include <string.h>
#include <strings.h>

#include "script/pasted.h"

#define MOST_WARNINGS 20

/* Splits TEXT into the directive's words. Quotes keep a word together, a backslash escapes the next
 * character, and a '#' between words starts a comment. */
static int split(struct arena *arena, const char *text, const char *word_ends,
                 struct directive *directive, struct error *err)
{
    while (text += strspn(text, BLANKS), *text && *text != '#') {
        struct buf word = { .arena = arena };
        char quote = 0;

        for (; *text && (quote || !strchr(word_ends, *text)); text++) {
            if (*text == '\\' && text[1])
                buf_add(&word, ++text, 1);
            else if (quote ? *text == quote : strchr("'\"", *text) != NULL)
                quote = (char)(quote ? 0 : *text);
            else
                buf_add(&word, text, 1);
        }
        if (quote)
            return fail(err, ERROR_INVALID, "a %c is not closed", quote);
        LIST_ADD(arena, directive->words, buf_text(&word));
    }
    directive->comment = text;
    return 0;
}

void directives_add_typed(struct arena *arena, struct directives *directives, struct texts words)
{
    LIST_ADD(arena, *directives, { .line = texts_join(arena, words, " "), .comment = "" });
    texts_add_all(arena, &LIST_LAST(*directives)->words, words);
}

bool directive_is_typed(const struct directive *directive)
{
    return directive->number == 0;
}

int directive_failed(const struct directive *directive, struct error *err)
{
    if (directive_is_typed(directive))
        return -1;
    return fail(err, ERROR_INVALID, "line %zu: %s\n    %.200s", directive->number, err->text,
                directive->line);
}

void directive_warn(struct arena *arena, const struct directive *directive, const char *problem,
                    struct texts *warnings)
{
    if (directive_is_typed(directive))
        LIST_ADD(arena, *warnings, problem);
    else if (warnings->count < MOST_WARNINGS)
        LIST_ADD(arena, *warnings,
                 text_format(arena, "line %zu: %s: %.200s", directive->number, problem,
                             text_trim(arena, directive->line)));
}

/* Why the scheduler would ignore a line that looks like a directive; NULL if it would obey it. */
static const char *why_ignored(const char *line, const struct syntax *syntax, bool in_header)
{
    if (!text_after(line + strspn(line, BLANKS), syntax->prefix))
        return "it is not in capitals";
    if (!text_after(line, syntax->prefix) && !syntax->takes_indented)
        return "it is indented";
    return in_header ? NULL : "it comes after the first command";
}

/* The line at *AT, joined with the next lines while each ends in a backslash. *AT is left at the
 * last of them. */
static const char *join_lines(struct arena *arena, struct texts lines, size_t *at)
{
    struct buf joined = { .arena = arena };

    for (;; ++*at) {
        struct bytes line = bytes_of(lines.items[*at]);
        bool goes_on = line.size > 0 && line.data[line.size - 1] == '\\' && *at + 1 < lines.count;

        buf_add(&joined, line.data, line.size - goes_on);
        if (!goes_on)
            return buf_text(&joined);
    }
}

static int split_directive(struct arena *arena, const struct syntax *syntax,
                           struct directive *directive, struct error *err)
{
    const char *line = as_typed(arena, directive->line, syntax->has_long_options);
    const char *options = line + strspn(line, BLANKS) + strlen(syntax->prefix);

    if (split(arena, options, syntax->word_ends, directive, err) < 0)
        return directive_failed(directive, err);
    return 0;
}

int directives_find(struct arena *arena, const char *script, const struct syntax *syntax,
                    struct directives *directives, struct texts *warnings, struct error *err)
{
    struct texts lines = text_split(arena, script, '\n');
    bool in_header = true;

    *directives = (struct directives){ 0 };
    for (size_t i = 0; i < lines.count; i++) {
        struct directive directive = { i + 1, lines.items[i] };
        const char *line = as_typed(arena, directive.line, syntax->has_long_options);
        const char *start = line + strspn(line, BLANKS);

        in_header &= !*start || strchr(syntax->comment_marks, *start);
        if (strncasecmp(start, syntax->prefix, strlen(syntax->prefix)) != 0)
            continue;
        const char *problem = why_ignored(line, syntax, in_header);

        if (problem && strchr(start, '-'))
            directive_warn(arena, &directive,
                           text_format(arena, "ignored, as by the scheduler, since %s", problem),
                           warnings);
        if (problem)
            continue;
        if (syntax->joins_lines)
            directive.line = join_lines(arena, lines, &i);
        if (split_directive(arena, syntax, &directive, err) < 0)
            return -1;
        LIST_ADD(arena, *directives, directive);
    }
    return 0;
}
