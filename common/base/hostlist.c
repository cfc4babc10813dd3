#include "berth/base/hostlist.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/units.h"

#define HOST_CHARACTERS LETTERS DIGITS "._-"
#define LONGEST_NUMBER 9
#define LONGEST_HOST 256

/* Adds each host whose name is START followed by an expansion of REST. */
static bool expand(struct arena *arena, const char *start, const char *rest, struct texts *hosts)
{
    const char *open = strchr(rest, '['), *close = open ? strchr(open, ']') : NULL;

    start = text_format(arena, "%s%s", start, text_until(arena, rest, "["));
    if (!close) {
        LIST_ADD(arena, *hosts, start);
        return !open && text_made_of(start, HOST_CHARACTERS) && hosts->count <= LIMIT_HOSTS;
    }
    struct texts ranges = text_split(arena, text_until(arena, open + 1, "]"), ',');

    FOR_EACH (range, ranges) {
        const char *low = text_until(arena, *range, "-"), *dash = strchr(*range, '-');
        int64_t first, last;

        if (strlen(start) + strlen(low) > LONGEST_HOST || strlen(low) > LONGEST_NUMBER
            || !read_integer(low, &first) || !read_integer(dash ? dash + 1 : low, &last)
            || last < first)
            return false;
        for (; first <= last; first++)
            if (!expand(arena, text_format(arena, "%s%0*" PRId64, start, (int)strlen(low), first),
                        close + 1, hosts))
                return false;
    }
    return true;
}

bool hostlist_expand(struct arena *arena, const char *text, struct texts *hosts)
{
    const char *item = text;
    bool in_brackets = false;

    *hosts = (struct texts){ 0 };
    do {
        in_brackets = *text == '[' || (in_brackets && *text != ']');
        if (*text && (in_brackets || !strchr(", ", *text)))
            continue;
        if (text > item && !expand(arena, "", arena_copy(arena, item, text - item), hosts))
            return false;
        item = text + 1;
    } while (*text++);
    return hosts->count > 0;
}

/* A name such as "gpu07", or a range such as "gpu[07-12]". */
struct range {
    size_t stem, width; /* the lengths of "gpu" and of "07"; the second is 0 without a number */
    int64_t first, last;
};

static struct range range_of(const char *text)
{
    const char *open = strchr(text, '[');
    size_t stem = open ? (size_t)(open - text) : strlen(text);
    char *end;

    while (!open && stem > 0 && strchr(DIGITS, text[stem - 1])
           && strlen(text + stem) < LONGEST_NUMBER)
        stem--;
    const char *number = open ? open + 1 : text + stem;
    int64_t first = strtoll(number, &end, 10);

    return (struct range){ stem, end - number, first,
                           *end == '-' ? strtoll(end + 1, NULL, 10) : first };
}

/* Whether HOST is numbered like the name or range TEXT: it has the same stem and the same padding
 * with zeros. "n10" is numbered like "n9" and like "n09", but "n010" is not like "n9". */
static bool is_numbered_like(const char *text, struct range range, const char *host,
                             struct range own)
{
    return range.stem == own.stem && strncmp(text, host, own.stem) == 0
           && (own.width == range.width
               || (range.width > 0 && own.width > range.width && host[own.stem] != '0'));
}

void host_ranges_add(struct arena *arena, struct texts *ranges, const char *host)
{
    const char *last = ranges->count > 0 ? *LIST_LAST(*ranges) : "";
    struct range range = range_of(last), own = range_of(host);

    if (is_numbered_like(last, range, host, own) && own.first == range.last + 1)
        *LIST_LAST(*ranges) = text_format(arena, "%.*s[%0*" PRId64 "-%s]", (int)range.stem, last,
                                          (int)range.width, range.first, host + own.stem);
    else
        LIST_ADD(arena, *ranges, host);
}

bool host_ranges_have(struct texts ranges, const char *host)
{
    struct range own = range_of(host);

    FOR_EACH (text, ranges) {
        struct range range = range_of(*text);

        if (is_numbered_like(*text, range, host, own) && own.first >= range.first
            && own.first <= range.last)
            return true;
    }
    return false;
}
