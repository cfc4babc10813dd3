#include "berth/base/utf8.h"

#include <string.h>

#include "berth/base/text.h"

size_t utf8_next(struct bytes text, uint32_t *character)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 1;
    uint32_t value = bytes[0] & (0x7f >> length);

    *character = bytes[0] < 0x80 ? bytes[0] : UTF8_INVALID;
    if (length == 1 || length > text.size || bytes[0] >= 0xf8)
        return 1;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *character = value;
    return length;
}

/* Whether a terminal would act on a character instead of showing it. */
static bool utf8_is_control(uint32_t character)
{
    bool reorders_text = (character >= 0x202a && character <= 0x202e)
                         || (character >= 0x2066 && character <= 0x2069);

    return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders_text;
}

/* Takes the first character off TEXT. */
static uint32_t take(struct bytes *text)
{
    uint32_t character;
    size_t length = utf8_next(*text, &character);

    text->data += length;
    text->size -= length;
    return character;
}

bool utf8_is_valid(const char *text)
{
    for (struct bytes rest = bytes_of(text); rest.size > 0;)
        if (take(&rest) == UTF8_INVALID)
            return false;
    return true;
}

bool utf8_is_plain(const char *text)
{
    for (struct bytes rest = bytes_of(text); rest.size > 0;)
        if (utf8_is_control(take(&rest)))
            return false;
    return utf8_is_valid(text);
}

const char *utf8_printable(struct arena *arena, const char *text)
{
    struct buf printable = { .arena = arena };

    for (struct bytes rest = bytes_of(text); rest.size > 0;) {
        const char *start = rest.data;
        uint32_t character = take(&rest);

        if (character == UTF8_INVALID || utf8_is_control(character))
            buf_add(&printable, strchr(BLANKS, *start) ? " " : "?", 1);
        else
            buf_add(&printable, start, rest.data - start);
    }
    return buf_text(&printable);
}

const char *utf8_printable_lines(struct arena *arena, const char *text)
{
    struct texts lines = text_split(arena, text, '\n');

    FOR_EACH (line, lines)
        *line = utf8_printable(arena, *line);
    return texts_join(arena, lines, "\n");
}

const char *utf8_repair(struct arena *arena, const char *text)
{
    return !text || utf8_is_valid(text) ? text : utf8_printable_lines(arena, text);
}

const char *utf8_cut(struct arena *arena, const char *text, size_t size)
{
    if (strlen(text) <= size)
        return text;
    while (size > 0 && ((unsigned char)text[size] & 0xc0) == 0x80)
        size--;
    return arena_copy(arena, text, size);
}

int utf8_from_file(struct arena *arena, struct bytes file, const char **text, struct error *err)
{
    const char *whole = arena_copy(arena, file.data, file.size);

    if (text_after(whole, "\xff\xfe") || text_after(whole, "\xfe\xff"))
        return fail(err, ERROR_INVALID, "it is saved as UTF-16; save it as UTF-8");
    if (strlen(whole) != file.size)
        return fail(err, ERROR_INVALID, "it is not a text file");

    whole = text_or(text_after(whole, BYTE_ORDER_MARK), whole);
    struct texts lines = text_split(arena, whole, strchr(whole, '\n') ? '\n' : '\r');

    FOR_EACH (line, lines) {
        size_t length = strlen(*line);

        while (length > 0 && (*line)[length - 1] == '\r')
            length--;
        if ((*line)[length])
            *line = arena_copy(arena, *line, length);
    }
    *text = texts_join(arena, lines, "\n");
    return 0;
}
