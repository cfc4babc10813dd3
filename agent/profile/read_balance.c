#include "profile/read_balance.h"

#include <string.h>

#include "balance/pattern.h"
#include "berth/base/limits.h"
#include "berth/model/offer.h"

static int parse_balance_command(struct arena *arena, const char *text, void *out,
                                 struct error *err)
{
    const char *word = text_lower(arena, text);

    if (strlen(text) > LIMIT_LINE)
        return fail(err, ERROR_INVALID, "it can have at most %d bytes; call a script", LIMIT_LINE);
    if (texts_have(TEXTS(BALANCE_OFF, "no", "none", "false"), word))
        *(const char **)out = BALANCE_OFF;
    else if (!texts_have(TEXTS("on", "yes", "auto", "true", "null", "~"), word))
        *(const char **)out = text;
    return 0;
}

static int parse_balance_pattern(struct arena *arena, const char *text, void *out,
                                 struct error *err)
{
    *(const char **)out = text;
    return pattern_check(arena, text, err);
}

static int parse_decimal_mark(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *word = text_lower(arena, text);
    bool is_comma = texts_have(TEXTS("comma", ","), word);

    if (!is_comma && !texts_have(TEXTS("point", "dot", "."), word))
        return fail(err, ERROR_INVALID, "'%.80s' is neither point nor comma", text);
    *(const char **)out = is_comma ? "," : ".";
    return 0;
}

static int balance_source_check(const struct balance_source *source, struct error *err)
{
    if (source->pattern && !source->command)
        return fail(err, ERROR_INVALID, "a `pattern` needs a `command`, whose output it reads");
    if (source->account && !is_site_word(source->account))
        return fail(err, ERROR_INVALID, "account: '%.80s' must be one word", source->account);
    return 0;
}

/* `balance: COMMAND` is short for `balance: {command: COMMAND}`. */
int read_balance(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    static const struct key keys[] = {
        { "command", parse_balance_command, offsetof(struct balance_source, command) },
        { "pattern", parse_balance_pattern, offsetof(struct balance_source, pattern) },
        { "account", parse_text, offsetof(struct balance_source, account) },
        { "unit", parse_name, offsetof(struct balance_source, unit) },
        { "decimal", parse_decimal_mark, offsetof(struct balance_source, decimal) },
        { "divide_by", parse_positive, offsetof(struct balance_source, divide_by) },
        { "every", parse_interval, offsetof(struct balance_source, every_s) },
        { 0 },
    };

    if (read_scalar(reader, node))
        return read_value(reader, keys, node, out, err);
    if (read_mapping(reader, keys, node, out, err) < 0)
        return -1;
    return balance_source_check(out, err) < 0 ? at_line(node, err) : 0;
}
