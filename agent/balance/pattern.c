#include "balance/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "berth/base/limits.h"

#define MOST_GROUPS 64
#define MOST_NESTED_REPEATS 10 /* each can double regcomp()'s copy of the expression */

/* Thousands separators: an apostrophe, or a no-break space of either width. */
#define FIXED_SPACE "'|\xc2\xa0|\xe2\x80\xaf"
#define NUMBER(separators) "(-?[0-9]+(([.,]|" separators ")[0-9]+)*)"

enum placeholder {
    ACCOUNT,
    AVAILABLE,
    GRANTED,
    USED,
    PLACEHOLDERS
};

struct pattern {
    regex_t regex, number;
    size_t groups[PLACEHOLDERS]; /* the group number of each; 0 if the pattern lacks it */
};

static void release_regex(void *regex)
{
    regfree(regex);
}

static int compile(struct arena *arena, regex_t *regex, const char *text, struct error *err)
{
    int problem = regcomp(regex, text, REG_EXTENDED | REG_NEWLINE);
    char why[200];

    if (problem) {
        regerror(problem, regex, why, sizeof why);
        return fail(err, ERROR_INVALID, "it is not a regular expression: %s", why);
    }
    arena_defer(arena, release_regex, regex);
    return 0;
}

/* Copies one character or escape into REGEX, and returns what follows it. */
static const char *copy_one(struct buf *regex, const char *at, bool in_brackets)
{
    static const struct {
        const char *escape, *members;
    } classes[] = { { "\\d", "0-9" }, { "\\s", "[:space:]" }, { "\\n", "\n" }, { "\\t", "\t" } };
    size_t size = *at == '\\' && at[1] && !in_brackets ? 2 : 1;

    for (size_t i = 0; i < COUNT(classes); i++) {
        if (text_after(at, classes[i].escape)) {
            buf_printf(regex, in_brackets ? "%s" : "[%s]", classes[i].members);
            return at + 2;
        }
    }
    if (in_brackets && text_after(at, "[:") && strstr(at, ":]"))
        size = strstr(at, ":]") + 2 - at;
    buf_add(regex, at, size);
    return at + size;
}

static const char *copy_brackets(struct buf *regex, const char *at)
{
    const char *first = at + 1 + (at[1] == '^'); /* a ] in first place does not end the set */

    buf_add(regex, at, first - at);
    for (at = first; *at && (at == first || *at != ']');)
        at = copy_one(regex, at, true);
    return at;
}

/* Translates a profile's pattern into a POSIX expression, and compiles it. Where the decimal mark
 * is a comma, a plain space separates thousands too. */
static int prepare(struct arena *arena, const char *text, const char *decimal,
                   struct pattern *pattern, struct error *err)
{
    static const char *const names[] = { "{account}", "{available}", "{granted}", "{used}" };
    const char *number = text_equal(decimal, ",") ? NUMBER(FIXED_SPACE "| ") : NUMBER(FIXED_SPACE);
    struct buf regex = { .arena = arena };
    size_t *groups = pattern->groups, count = 0, nested = 0;

    for (const char *at = text; *at;) {
        size_t placeholder = 0;

        while (placeholder < PLACEHOLDERS && !text_after(at, names[placeholder]))
            placeholder++;
        if (placeholder == PLACEHOLDERS) {
            if (*at == '{' && isalpha((unsigned char)at[1]))
                return fail(err, ERROR_INVALID,
                            "it knows only {account}, {available}, {granted} and {used}");
            count += *at == '(';
            nested += at > text && strchr("+{", *at) && strchr("+*?})", at[-1]);
            at = *at == '[' ? copy_brackets(&regex, at) : copy_one(&regex, at, false);
            continue;
        }
        groups[placeholder] = count + 1;
        count += placeholder == ACCOUNT ? 1 : 3;
        buf_printf(&regex, "%s",
                   placeholder == ACCOUNT ? "([[:alnum:]][[:alnum:]._@+-]*)" : number);
        at += strlen(names[placeholder]);
    }
    if (!groups[AVAILABLE] && count == 1 && !groups[ACCOUNT])
        groups[AVAILABLE] = 1;
    if (!groups[AVAILABLE] && (!groups[GRANTED] || !groups[USED]))
        return fail(err, ERROR_INVALID, "it needs {available}, or else {granted} and {used}");
    if (count >= MOST_GROUPS || strlen(text) > LIMIT_LINE)
        return fail(err, ERROR_INVALID, "it is longer than %d bytes or %d groups", LIMIT_LINE,
                    MOST_GROUPS - 1);
    if (nested > MOST_NESTED_REPEATS)
        return fail(err, ERROR_INVALID, "it repeats a group or a repeat more than %d times",
                    MOST_NESTED_REPEATS);
    if (compile(arena, &pattern->regex, buf_text(&regex), err) < 0)
        return -1;
    return compile(arena, &pattern->number, number, err);
}

int pattern_check(struct arena *arena, const char *pattern, struct error *err)
{
    return prepare(arena, pattern, NULL, arena_alloc(arena, sizeof(struct pattern)), err);
}

/* One match. The offsets of its groups count from the start of the output. */
struct match {
    struct arena *arena;
    const struct pattern *pattern;
    const char *output, *decimal;
    regmatch_t groups[MOST_GROUPS];
};

/* The first match of REGEX in OUTPUT from FROM on. */
static bool search(const regex_t *regex, const char *output, regoff_t from, size_t count,
                   regmatch_t *groups)
{
    int flags = from > 0 && output[from - 1] != '\n' ? REG_NOTBOL : 0;

    if (regexec(regex, output + from, count, groups, flags) != 0)
        return false;
    for (regmatch_t *group = groups; group < groups + count; group++)
        if (group->rm_so >= 0)
            *group = (regmatch_t){ group->rm_so + from, group->rm_eo + from };
    return true;
}

/* A greedy ".*" leaves a group only the last digit, so the whole number around it is taken. */
static bool find_number(const struct match *match, regmatch_t group, regmatch_t *number)
{
    regoff_t from = group.rm_so;

    while (from > 0 && match->output[from - 1] != '\n')
        from--;
    for (; from >= 0 && search(&match->pattern->number, match->output, from, 1, number);
         from = number->rm_eo)
        if (number->rm_eo > group.rm_so)
            return number->rm_so < group.rm_eo && group.rm_so < group.rm_eo;
    return false;
}

/* Whether AT is the space in something like "12 345". */
static bool may_separate_thousands(const char *output, regoff_t at)
{
    return at > 0 && output[at] == ' ' && isdigit((unsigned char)output[at - 1])
           && strspn(output + at + 1, DIGITS) == 3;
}

static int read_number(const struct match *match, enum placeholder placeholder, int64_t *amount,
                       struct error *err)
{
    regmatch_t number;

    if (!find_number(match, match->groups[match->pattern->groups[placeholder]], &number))
        return fail(err, ERROR_INVALID, "the pattern matches where the output has no number");
    const char *text =
        arena_copy(match->arena, match->output + number.rm_so, number.rm_eo - number.rm_so);
    int64_t other;

    if (match->decimal)
        return read_amount(match->arena, text, *match->decimal, amount)
                   ? 0
                   : fail(err, ERROR_INVALID, "a number of the output does not fit `decimal`");

    /* Without `decimal`, a number is accepted only if it has one possible reading: a program may
     * write "12.000" or "12,000" for twelve. */
    bool is_point = read_amount(match->arena, text, '.', amount);
    bool is_comma = read_amount(match->arena, text, ',', &other);

    if ((is_point && is_comma ? *amount != other : !is_point && !is_comma)
        || may_separate_thousands(match->output, number.rm_so - 1)
        || may_separate_thousands(match->output, number.rm_eo))
        return fail(err, ERROR_INVALID,
                    "a number of the output can be read in two ways; give `balance` the key "
                    "`decimal: point` or `decimal: comma` in the profile");
    *amount = is_point ? *amount : other;
    return 0;
}

/* The whole word around the {account} group, since a greedy ".*" may have taken its start. */
static const char *read_account(const struct match *match)
{
    regmatch_t group = match->groups[match->pattern->groups[ACCOUNT]];
    const char *output = match->output;

    if (!match->pattern->groups[ACCOUNT] || group.rm_so < 0)
        return NULL;
    while (group.rm_so > 0 && strchr(LETTERS DIGITS "._@+-", output[group.rm_so - 1]))
        group.rm_so--;
    return arena_copy(match->arena, output + group.rm_so, group.rm_eo - group.rm_so);
}

static int add_match(const struct match *match, struct site_balances *balances, struct error *err)
{
    struct site_balance balance = { read_account(match), NULL, 0, NONE, NONE };
    bool has_available = match->pattern->groups[AVAILABLE];
    int64_t used = 0;

    if (read_number(match, has_available ? AVAILABLE : GRANTED, &balance.available, err) < 0
        || (!has_available && read_number(match, USED, &used, err) < 0))
        return -1;
    balance.available -= used;
    FOR_EACH (earlier, *balances)
        if (text_equal(earlier->account, balance.account))
            return earlier->available == balance.available
                       ? 0
                       : fail(err, ERROR_INVALID,
                              "the pattern matches several different figures; narrow it, or give "
                              "it an {account}");
    if (balances->count == LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "the output has over %d balances", LIMIT_OFFERS);
    LIST_ADD(match->arena, *balances, balance);
    return 0;
}

int pattern_read(struct arena *arena, const struct balance_source *source, const char *output,
                 struct site_balances *balances, struct error *err)
{
    struct pattern *pattern = arena_alloc(arena, sizeof *pattern);
    struct match match = { arena, pattern, texts_join(arena, text_split(arena, output, '\r'), ""),
                           source->decimal };

    *balances = (struct site_balances){ 0 };
    if (prepare(arena, source->pattern, source->decimal, pattern, err) < 0)
        return -1;

    for (regoff_t from = 0; search(&pattern->regex, match.output, from, MOST_GROUPS, match.groups);
         from = match.groups[0].rm_eo)
        if (add_match(&match, balances, err) < 0)
            return -1;
    return balances->count > 0
               ? 0
               : fail(err, ERROR_INVALID, "the pattern matches nothing in the output");
}
