#include "script/pasted.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *pasted, *typed;
    const char *only_with; /* replace only if the line has this too: a lone ’ is an apostrophe */
} look_alikes[] = {
    { "\xc2\xa0", " " },     /* no-break space */
    { "\xe2\x80\xaf", " " }, /* narrow no-break space */
    { "\xe2\x80\x89", " " }, /* thin space */
    { "\xe3\x80\x80", " " }, /* ideographic space */
    { "\xe2\x80\x8b", "" },  /* zero-width space */
    { "\xef\xbb\xbf", "" },  /* a byte order mark, where files were joined */
    { "\xe2\x80\x90", "-" }, /* hyphen */
    { "\xe2\x80\x91", "-" }, /* no-break hyphen */
    { "\xe2\x88\x92", "-" }, /* minus */
    { "“", "\"" },           { "”", "\"" }, { "„", "\"" },
    { "’", "'", "‘" },       { "‘", "'" },  { "—", "–" },
};

static const char *skip_dashes(const char *text)
{
    for (const char *rest; (rest = text_or(text_after(text, "–"), text_after(text, "-")));)
        text = rest;
    return text;
}

/* A long dash becomes a hyphen at the start of a word, inside an option's name and between two
 * digits. Elsewhere it is ordinary text, and stays. */
static void add_word(struct buf *line, const char *word, size_t size, bool has_long_options)
{
    const char *end = word + size, *at = skip_dashes(word);
    bool in_name = at > word && at < end;
    bool is_pasted = at > word + strspn(word, "-");

    if (in_name && is_pasted) /* one hyphen in "–t 10" and "–N2", two in "–time" */
        buf_printf(line, "%s", has_long_options && islower((unsigned char)at[1]) ? "--" : "-");
    else
        buf_add(line, word, at - word);
    while (at < end) {
        const char *rest = text_after(at, "–");
        bool is_hyphen =
            rest && (in_name || (isdigit((unsigned char)at[-1]) && isdigit((unsigned char)*rest)));

        in_name &= *at != '=';
        buf_add(line, is_hyphen ? "-" : at, 1);
        at = is_hyphen ? rest : at + 1;
    }
}

const char *as_typed(struct arena *arena, const char *line, bool has_long_options)
{
    struct buf typed = { .arena = arena };
    struct bytes plain = bytes_of(line);

    for (size_t i = 0; i < COUNT(look_alikes); i++)
        if (strstr(plain.data, text_or(look_alikes[i].only_with, "")))
            bytes_replace(arena, &plain, look_alikes[i].pasted, look_alikes[i].typed);
    line = plain.data;
    if (!strstr(line, "–"))
        return line;
    for (size_t size; *line; line += size) {
        size = MAX(1, strcspn(line, BLANKS));
        add_word(&typed, line, size, has_long_options);
    }
    return buf_text(&typed);
}
