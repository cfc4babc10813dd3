#include "preflight/aliases.h"

#include <string.h>

#define NAME_CHARACTERS LETTERS DIGITS "_-.+@/"
#define BEFORE_WORDS " \t\n=(<>"

/* The longest alias whose name is WORD, or is the start of WORD up to a '/'. */
static const struct setting *alias_for(struct setting_list aliases, const char *word)
{
    const struct setting *best = NULL;

    FOR_EACH (alias, aliases) {
        const char *rest = text_after(word, alias->name);

        if (rest && (!*rest || *rest == '/') && (!best || strlen(alias->name) > strlen(best->name)))
            best = alias;
    }
    return best;
}

/* Whether AT is the start of a path. The "/data" in "$HOME"/data is not, and nor is the one in a
 * container's /x:/data. */
static bool starts_path(const char *script, const char *at)
{
    if (at > script && strchr("\"'", at[-1]))
        at--;
    return at == script || strchr(BEFORE_WORDS, at[-1]);
}

/* The aliases for the arguments of a command, once its first words have shown what it is. */
static struct setting_list names_for(const struct aliases *aliases, const char *command,
                                     const char *word)
{
    if (texts_have(TEXTS("module", "ml"), command))
        return aliases->modules;
    if (texts_have(TEXTS("conda", "mamba", "micromamba", "source", "."), command)
        && text_equal(word, "activate"))
        return aliases->conda;
    return (struct setting_list){ 0 };
}

const char *aliases_apply(struct arena *arena, const struct aliases *aliases, const char *script)
{
    struct buf out = { .arena = arena };
    struct setting_list names = { 0 };
    const char *command = NULL;

    if (aliases->modules.count + aliases->conda.count + aliases->paths.count == 0)
        return script;
    for (const char *at = script; *at;) {
        size_t length = strspn(at, NAME_CHARACTERS);

        if (length == 0) {
            if (strchr(";&|#({", *at) || (*at == '\n' && (at == script || at[-1] != '\\'))) {
                command = NULL;
                names = (struct setting_list){ 0 };
            }
            buf_add(&out, at++, 1);
            continue;
        }
        const char *word = arena_copy(arena, at, length);
        const struct setting *name = alias_for(names, word);
        const struct setting *path =
            starts_path(script, at) ? alias_for(aliases->paths, word) : NULL;

        if (name)
            buf_printf(&out, "%s", name->value);
        else
            buf_printf(&out, "%s%s", path ? path->value : "",
                       word + (path ? strlen(path->name) : 0));
        if (!command && !texts_have(TEXTS("then", "else", "do", "if"), word))
            command = word;
        names = names.count > 0 ? names : names_for(aliases, command, word);
        at += length;
    }
    return buf_text(&out);
}
