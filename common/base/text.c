#include "berth/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *text_format(struct arena *arena, const char *format, ...)
{
    struct buf buf = { .arena = arena };
    va_list args;

    va_start(args, format);
    buf_vprintf(&buf, format, args);
    va_end(args);
    return buf_text(&buf);
}

const char *text_copy(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

const char *text_trim(struct arena *arena, const char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);

    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return arena_copy(arena, text, length);
}

const char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_copy(arena, text, strlen(text));

    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

const char *text_until(struct arena *arena, const char *text, const char *stops)
{
    return arena_copy(arena, text, strcspn(text, stops));
}

const char *text_counted(struct arena *arena, int64_t count, const char *noun)
{
    return text_format(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *text_quote(struct arena *arena, const char *text)
{
    if (text_made_of(text, LETTERS DIGITS "_-+=.,:/@%"))
        return text;
    return text_format(arena, "'%s'", texts_join(arena, text_split(arena, text, '\''), "'\\''"));
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_has_any(const char *text, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, phrases[i]))
            return true;
    return false;
}

/* FNV-1a. */
uint64_t text_hash(uint64_t hash, const char *text)
{
    for (hash += UINT64_C(0xcbf29ce484222325); text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

bool text_is_typo(const char *typed, const char *name)
{
    while (*typed && *typed == *name) {
        typed++;
        name++;
    }
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= 1;
    return text_equal(typed + 1, name) || text_equal(typed, name + 1)
           || text_equal(typed + 1, name + 1)
           || (typed[0] == name[1] && typed[1] == name[0] && text_equal(typed + 2, name + 2));
}

bool text_made_of(const char *text, const char *alphabet)
{
    return text && *text && !text[strspn(text, alphabet)];
}

struct texts text_split(struct arena *arena, const char *text, char separator)
{
    struct texts fields = { .capacity = 1 };
    char *field = arena_copy(arena, text, strlen(text));

    for (const char *at = field; (at = strchr(at, separator)); at++)
        fields.capacity++;
    fields.items = arena_alloc(arena, fields.capacity * sizeof *fields.items);
    for (char *end; (end = strchr(field, separator)); field = end + 1) {
        *end = '\0';
        fields.items[fields.count++] = field;
    }
    fields.items[fields.count++] = field;
    return fields;
}

struct texts text_words(struct arena *arena, const char *text, const char *separators)
{
    struct texts words = { 0 };
    char *rest = arena_copy(arena, text, strlen(text));

    for (char *word = strtok_r(rest, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        LIST_ADD(arena, words, word);
    return words;
}

const char *text_take_word(struct arena *arena, const char **rest, const char *separators)
{
    const char *start = *rest + strspn(*rest, separators);

    *rest = start + strcspn(start, separators);
    return *start ? arena_copy(arena, start, *rest - start) : NULL;
}

const char *texts_join(struct arena *arena, struct texts texts, const char *separator)
{
    struct buf buf = { .arena = arena };

    for (size_t i = 0; i < texts.count; i++)
        buf_printf(&buf, "%s%s", i > 0 ? separator : "", texts.items[i]);
    return buf_text(&buf);
}

void texts_add_all(struct arena *arena, struct texts *texts, struct texts more)
{
    FOR_EACH (text, more)
        LIST_ADD(arena, *texts, *text);
}

void texts_add_once(struct arena *arena, struct texts *texts, const char *text)
{
    if (!texts_have(*texts, text))
        LIST_ADD(arena, *texts, text);
}

bool texts_equal(struct texts a, struct texts b)
{
    bool equal = a.count == b.count;

    for (size_t i = 0; equal && i < a.count; i++)
        equal = text_equal(a.items[i], b.items[i]);
    return equal;
}

bool texts_have(struct texts texts, const char *text)
{
    FOR_EACH (item, texts)
        if (text_equal(*item, text))
            return true;
    return false;
}

const char *texts_find_any_case(struct texts texts, const char *text)
{
    FOR_EACH (item, texts)
        if (strcasecmp(*item, text) == 0)
            return *item;
    return NULL;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void texts_sort(struct texts *texts)
{
    if (texts->count > 1)
        qsort(texts->items, texts->count, sizeof *texts->items, compare_texts);
}
