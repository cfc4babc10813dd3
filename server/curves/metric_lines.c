#include "curves/metric_lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

#define PUNCTUATION "{}[]:,\""
#define LARGEST 1e308 /* a larger number would overflow when it is written with 15 digits */

enum scan {
    SCAN_WHOLE,
    SCAN_BROKEN,
    SCAN_UNFINISHED,
};

struct scanner {
    struct bytes text;
    size_t at;
    struct buf object; /* what has been scanned of it, with each bare word in quotes */
};

/* Whether the character at AT is in SET. A NUL counts as in every set: NFS leaves NULs where two
 * nodes have appended at once. */
static bool is_at(const struct scanner *scanner, size_t at, const char *set)
{
    return at < scanner->text.size && strchr(set, scanner->text.data[at]);
}

/* A string that was cut off ends at the line's end, or where the next object starts. That object's
 * first quote then looks like the string's closing quote, except that a name follows the quote. */
static enum scan scan_string(struct scanner *scanner)
{
    const char *text = scanner->text.data;
    size_t start = scanner->at, end = start + 1;

    while (end < scanner->text.size && !is_at(scanner, end, "\"\n"))
        end += text[end] == '\\' && is_at(scanner, end + 1, "\"\\") ? 2 : 1;
    if (end + 1 >= scanner->text.size)
        return SCAN_UNFINISHED;
    bool next_starts = text[end - 1] == '{' && !is_at(scanner, end + 1, BLANKS ":,}]");

    if (text[end] != '"' || next_starts) {
        scanner->at = next_starts ? end - 1 : end;
        return SCAN_BROKEN;
    }
    scanner->at = end + 1;
    buf_add(&scanner->object, text + start, scanner->at - start);
    return SCAN_WHOLE;
}

/* Copies a bare word as a JSON string. Single quotes are dropped, since Python prints the keys of a
 * dict in them. */
static void scan_word(struct scanner *scanner)
{
    buf_add(&scanner->object, "\"", 1);
    for (; scanner->at < scanner->text.size && !is_at(scanner, scanner->at, BLANKS PUNCTUATION);
         scanner->at++)
        if (!is_at(scanner, scanner->at, "'"))
            buf_add(&scanner->object, scanner->text.data + scanner->at, 1);
    buf_add(&scanner->object, "\"", 1);
}

/* Scans from a '{'. The object is broken where another starts: at a '{' that begins a line, or that
 * cannot be a value. */
static enum scan scan_object(struct scanner *scanner)
{
    const char *text = scanner->text.data;
    enum scan result = SCAN_WHOLE;
    int depth = 0, lists = 0;
    char last = 0;

    scanner->object.size = 0;
    do {
        while (is_at(scanner, scanner->at, BLANKS))
            scanner->at++;
        if (scanner->at == scanner->text.size)
            return SCAN_UNFINISHED;
        char next = text[scanner->at];
        bool value_is_due = last == ':' || last == '[' || (last == ',' && lists > 0);

        if (next == '{' && depth > 0 && (!value_is_due || text[scanner->at - 1] == '\n'))
            return SCAN_BROKEN;
        if (next == '"')
            result = scan_string(scanner);
        else if (strchr(PUNCTUATION, next))
            buf_add(&scanner->object, text + scanner->at++, 1);
        else
            scan_word(scanner);
        depth += (next == '{') - (next == '}');
        lists += (next == '[') - (next == ']');
        last = next;
    } while (depth > 0 && result == SCAN_WHOLE);
    return result;
}

static bool read_number(const json_t *json, double *number)
{
    const char *text = json_string_value(json);
    char *end = NULL;

    if (!text)
        return false;
    *number = strtod(text, &end);
    *number = fabs(*number) <= LARGEST ? *number : NAN;
    return end > text && end == text + json_string_length(json);
}

/* PREFIX is "" for the outermost object. Its length limits the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static void add_members(struct arena *arena, json_t *object, const char *prefix, double step,
                        struct metric_lines *lines)
{
    const char *key;
    json_t *member;

    json_object_foreach(object, key, member)
    {
        double value = NAN;

        if (!json_is_object(member) && !read_number(member, &value))
            continue;
        const char *name = text_format(arena, "%s%s%s", prefix, *prefix ? "." : "", key);

        if (!*key || strlen(name) > LIMIT_METRIC_NAME || !utf8_is_plain(name))
            lines->skipped++;
        else if (json_is_object(member))
            add_members(arena, member, name, step, lines);
        else if (!text_equal(name, "step"))
            LIST_ADD(arena, *lines, { name, step, value });
    }
}

static bool add_object(struct arena *arena, const struct buf *text, struct metric_lines *lines)
{
    json_t *object = json_loadb(text->data, text->size, JSON_ALLOW_NUL, NULL);
    double step;

    if (!object)
        return false;
    add_members(arena, object, "", read_number(json_object_get(object, "step"), &step) ? step : NAN,
                lines);
    json_decref(object);
    return true;
}

static enum scan skip_line(struct scanner *scanner)
{
    while (scanner->at < scanner->text.size && !is_at(scanner, scanner->at, "\n"))
        scanner->at++;
    return scanner->at < scanner->text.size ? SCAN_BROKEN : SCAN_UNFINISHED;
}

struct metric_lines metric_lines_read(struct arena *arena, struct bytes text, bool is_last)
{
    struct scanner scanner = { text, .object = { .arena = arena } };
    struct metric_lines lines = { 0 };

    for (;;) {
        /* Between the objects there may be the punctuation of a list, and byte order marks. */
        while (is_at(&scanner, scanner.at, BLANKS "[,]" BYTE_ORDER_MARK))
            scanner.at++;
        lines.used = scanner.at;
        if (scanner.at == text.size)
            return lines;
        enum scan scan = text.data[scanner.at] == '{' ? scan_object(&scanner) : skip_line(&scanner);

        if (scan == SCAN_UNFINISHED && !is_last && text.size - lines.used <= LIMIT_METRIC_LINE)
            return lines;
        if (scan == SCAN_UNFINISHED)
            scanner.at = text.size;
        lines.skipped += scan != SCAN_WHOLE || !add_object(arena, &scanner.object, &lines);
    }
}
