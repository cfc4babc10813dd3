#include "config/balance_source.h"

#include <string.h>

#include "balance/pattern.h"
#include "berth/base/limits.h"
#include "berth/model/offer.h"

int parse_balance_command(struct arena *arena, const char *text, void *out, struct error *err)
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

int parse_balance_pattern(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(const char **)out = text;
    return pattern_check(arena, text, err);
}

int parse_decimal_mark(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *word = text_lower(arena, text);
    bool is_comma = texts_have(TEXTS("comma", ","), word);

    if (!is_comma && !texts_have(TEXTS("point", "dot", "."), word))
        return fail(err, ERROR_INVALID, "'%.80s' is neither point nor comma", text);
    *(const char **)out = is_comma ? "," : ".";
    return 0;
}

int balance_source_check(const struct balance_source *source, struct error *err)
{
    if (source->pattern && !source->command)
        return fail(err, ERROR_INVALID, "a `pattern` needs a `command`, whose output it reads");
    if (source->account && !is_site_word(source->account))
        return fail(err, ERROR_INVALID, "account: '%.80s' must be one word", source->account);
    return 0;
}
