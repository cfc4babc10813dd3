#include "attempt/aliases.h"

#include <string.h>

#define NAME_CHARACTERS LETTERS DIGITS "_-.+@/"

/* The longest alias that WORD is, or that it goes on from with a '/'. */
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

static void rewrite_line(struct buf *out, const struct aliases *aliases, const char *line)
{
    struct setting_list names = { 0 }; /* that apply to the command in hand */

    while (*line) {
        size_t length = strspn(line, NAME_CHARACTERS);
        const char *word = arena_copy(out->arena, line, MAX(1, length));
        const struct setting *name = alias_for(names, word),
                             *path = alias_for(aliases->paths, word);

        if (name)
            buf_printf(out, "%s", name->value);
        else if (path
                 && (out->size == 0
                     || !strchr("}~)", out->data[out->size - 1]))) /* not "${HOME}/data" */
            buf_printf(out, "%s%s", path->value, word + strlen(path->name));
        else
            buf_printf(out, "%s", word);

        if (texts_have(TEXTS("module", "ml"), word))
            names = aliases->modules;
        else if (text_equal(word, "activate"))
            names = aliases->conda;
        else if (strchr(";&|#", *word))
            names = (struct setting_list){ 0 };
        line += strlen(word);
    }
}

const char *aliases_apply(struct arena *arena, const struct aliases *aliases, const char *script)
{
    struct texts lines = text_split(arena, script, '\n');

    if (aliases->modules.count + aliases->conda.count + aliases->paths.count == 0)
        return script;
    FOR_EACH (line, lines) {
        struct arena scratch = { 0 };
        struct buf rewritten = { .arena = &scratch };

        rewrite_line(&rewritten, aliases, *line);
        *line = text_copy(arena, buf_text(&rewritten));
        arena_free(&scratch);
    }
    return texts_join(arena, lines, "\n");
}
