#include "script/python_setup.h"

#include <string.h>

static bool sets_up_python(struct arena *arena, const char *line)
{
    static const char *const start_up_files[] = { "activate", ".bashrc", "profile" };
    static const char *const pythons[] = { "python", "conda", "miniforge", "mambaforge" };
    const char *code = text_until(arena, line, "#;&|");
    struct texts words = text_words(arena, code, " \t");

    if (words.count < 2 || strchr(" \t", *line))
        return false;
    const char *command = words.items[0], *first = words.items[1];

    if (texts_have(TEXTS("source", "."), command))
        return text_has_any(text_or(strrchr(first, '/'), first), start_up_files,
                            COUNT(start_up_files));
    if (texts_have(TEXTS("conda", "mamba", "micromamba"), command))
        return text_equal(first, "activate");
    if (text_equal(command, "module") && texts_have(TEXTS("load", "add"), first))
        return text_has_any(text_lower(arena, code), pythons, COUNT(pythons));
    if (texts_have(TEXTS("pip", "pip3"), command))
        return text_equal(first, "install") && !texts_have(words, "--target");
    return text_equal(command, "eval") && strstr(code, "conda shell.");
}

size_t find_python_setup(struct arena *arena, const char *script, const char **line)
{
    struct texts lines = text_split(arena, script, '\n');

    for (size_t i = 0; i < lines.count; i++)
        if (sets_up_python(arena, *line = lines.items[i]))
            return i + 1;
    return 0;
}
