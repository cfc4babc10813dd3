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
    if (text_equal(*LIST_LAST(parts), ANY_FOLDERS)) /* what is inside, not the folder itself */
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

/* On a mismatch only the latest "**" needs to take one more part, so this is never exponential. */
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
