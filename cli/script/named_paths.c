#include "script/named_paths.h"

#include <string.h>

/* What can stand around a path: quotes, the brackets of YAML and of extras, and a marker's ';'. */
#define SEPARATORS " \t=,;[]{}\"'"

static const char *without_scheme(const char *word)
{
    return text_or(text_after(word, "file://"), text_or(text_after(word, "file:"), word));
}

/* What follows pip's option for a path at the start of WORD: "" if the path is the next word. NULL
 * if WORD starts with no such option. */
static const char *after_option(const char *word)
{
    if (texts_have(TEXTS("--requirement", "--constraint", "--editable", "--find-links"), word))
        return "";
    return word[0] == '-' && word[1] && strchr("rcef", word[1]) ? word + 2 : NULL;
}

/* As pip tells a path from the name of a package. */
static bool looks_like_a_path(const char *word)
{
    return *word == '.' || strchr(word, '/')
           || texts_have(TEXTS(".whl", ".gz", ".zip"), strrchr(word, '.'));
}

static void add_paths_of_line(struct arena *arena, const char *line, struct texts *paths)
{
    bool follows_option = false;

    for (const char *rest = line, *word; (word = text_take_word(arena, &rest, SEPARATORS));) {
        const char *value = after_option(word), *path = without_scheme(text_or(value, word));

        if (*word == '#')
            return;
        if (*path && !strstr(path, "://") && (value || follows_option || looks_like_a_path(path)))
            LIST_ADD(arena, *paths, path);
        follows_option = value && !*value;
        if (follows_option && strpbrk(rest, "\"'")) { /* a quoted path may have spaces */
            const char *quote = strpbrk(rest, "\"'");

            LIST_ADD(arena, *paths, text_until(arena, quote + 1, "\"'"));
        }
    }
}

struct texts paths_in_requirements(struct arena *arena, const char *text)
{
    struct texts paths = { 0 };

    for (const char *line; (line = text_take_word(arena, &text, "\r\n"));)
        if (!text_after(line, "prefix:")) /* where `conda env export` found the environment */
            add_paths_of_line(arena, line, &paths);
    return paths;
}

/* A package's source is written as { path = "..." }. Other tools have such keys too, but each on a
 * line of its own. */
static bool is_in_inline_table(const char *text, const char *key)
{
    while (key > text && key[-1] == ' ')
        key--;
    return key > text && strchr("{,", key[-1]);
}

struct texts paths_in_toml(struct arena *arena, const char *text)
{
    struct texts keys = TEXTS("editable", "directory", "virtual", "path", "registry"),
                 paths = { 0 };

    FOR_EACH (key, keys) {
        for (const char *rest = text; (rest = strstr(rest, *key));) {
            bool is_inline = is_in_inline_table(text, rest);

            rest += strlen(*key);
            size_t gap = strspn(rest, " =");

            if (!is_inline || !memchr(rest, '=', gap) || (rest[gap] != '"' && rest[gap] != '\''))
                continue;
            const char *path = without_scheme(text_until(arena, rest + gap + 1, "\"'\n"));

            if (*path && !strstr(path, "://"))
                LIST_ADD(arena, paths, path);
        }
    }
    return paths;
}
