#include "berth/base/patterns.h"

#include <fnmatch.h>
#include <string.h>

#define ANY_FOLDERS "**"

static const char *without_trailing_spaces(struct arena *arena, const char *line)
{
    size_t length = strlen(line);

    while (length > 0 && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
        length--;
    return arena_copy(arena, line, length);
}

static void add_rule(struct arena *arena, struct patterns *rules, size_t depth, const char *line)
{
    struct pattern rule = { depth, .negated = *line == '!' };
    const char *pattern = line + rule.negated;
    struct texts parts = text_words(arena, pattern, "/");

    if (parts.count == 0)
        return;
    rule.folders_only = pattern[strlen(pattern) - 1] == '/';
    if (*pattern != '/' && parts.count == 1) /* a bare name matches at any depth */
        LIST_ADD(arena, rule.parts, ANY_FOLDERS);
    texts_add_all(arena, &rule.parts, parts);
    if (text_equal(*LIST_LAST(parts), ANY_FOLDERS)) /* a folder's contents, not the folder */
        LIST_ADD(arena, rule.parts, "*");
    LIST_ADD(arena, *rules, rule);
}

void patterns_add(struct arena *arena, struct patterns *rules, size_t depth, const char *text)
{
    struct texts lines = text_words(arena, text, "\n");

    FOR_EACH (line, lines)
        if (**line != '#')
            add_rule(arena, rules, depth, without_trailing_spaces(arena, *line));
}

/* On a mismatch only the latest "**" is retried, with one more part, so matching is never
 * exponential. */
static bool matches(const struct pattern *rule, struct texts path)
{
    size_t part = 0, at = rule->depth, after_wildcard = 0, taken_to = 0;

    while (at < path.count) {
        const char *pattern = part < rule->parts.count ? rule->parts.items[part] : NULL;

        if (text_equal(pattern, ANY_FOLDERS)) {
            after_wildcard = ++part;
            taken_to = at;
        } else if (pattern && fnmatch(pattern, path.items[at], 0) == 0) {
            part++;
            at++;
        } else if (after_wildcard) {
            part = after_wildcard;
            at = ++taken_to;
        } else {
            return false;
        }
    }
    return part == rule->parts.count;
}

const struct pattern *patterns_find(struct patterns rules, struct texts path, bool is_folder)
{
    for (size_t i = rules.count; i-- > 0;)
        if ((is_folder || !rules.items[i].folders_only) && matches(&rules.items[i], path))
            return &rules.items[i];
    return NULL;
}

bool patterns_match(struct patterns rules, struct texts path, bool is_folder)
{
    const struct pattern *rule = patterns_find(rules, path, is_folder);

    return rule && !rule->negated;
}

bool patterns_cover(struct patterns rules, const char *path, bool is_folder)
{
    struct arena arena = { 0 };
    struct texts parts = rules.count > 0 ? text_split(&arena, path, '/') : (struct texts){ 0 };
    bool covered = false;

    for (size_t count = 1; !covered && count <= parts.count; count++)
        covered = patterns_match(rules, (struct texts){ parts.items, count },
                                 is_folder || count < parts.count);
    arena_free(&arena);
    return covered;
}

bool patterns_bring_back_inside(struct patterns rules, struct texts path)
{
    FOR_EACH (rule, rules) {
        struct pattern start = *rule;

        start.parts.count = path.count - MIN(path.count, rule->depth);
        if (rule->negated && start.parts.count < rule->parts.count
            && !text_equal(rule->parts.items[0], ANY_FOLDERS) && matches(&start, path))
            return true;
    }
    return false;
}

const char *pattern_of_path(struct arena *arena, const char *path)
{
    struct buf pattern = { .arena = arena };

    buf_printf(&pattern, "/");
    for (const char *c = path; *c; c++)
        buf_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    return buf_text(&pattern);
}

const char *pattern_from_start(struct arena *arena, const char *start, const char *pattern)
{
    struct texts folders = text_words(arena, text_or(start, ""), "/");
    const char *sign = *pattern == '!' ? "!" : "", *rest = pattern + strlen(sign);
    struct buf whole = { .arena = arena };

    if (*rest != '/' && text_words(arena, rest, "/").count == 1 && !text_after(rest, "../"))
        return text_equal(rest, "..") ? NULL : pattern; /* a bare name matches at any depth */
    for (rest = text_or(text_after(rest, "./"), rest); text_after(rest, "../"); rest += 3)
        if (folders.count-- == 0)
            return NULL;
    buf_printf(&whole, "%s", sign);
    FOR_EACH (folder, folders)
        buf_printf(&whole, "%s", pattern_of_path(arena, *folder));
    buf_printf(&whole, "/%s", rest + (*rest == '/'));
    return strstr(rest, "/../") ? NULL : buf_text(&whole);
}

struct selection selection_of(struct arena *arena, struct texts patterns)
{
    struct selection selection = { 0 };

    FOR_EACH (pattern, patterns)
        patterns_add(arena, **pattern == '!' ? &selection.left : &selection.taken, 0,
                     *pattern + (**pattern == '!'));
    return selection;
}

bool selection_has(const struct selection *selection, const char *path, bool is_folder)
{
    return (selection->taken.count == 0 || patterns_cover(selection->taken, path, is_folder))
           && !patterns_cover(selection->left, path, is_folder);
}
