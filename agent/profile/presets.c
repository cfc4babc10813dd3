#include "profile/presets.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/embedded.h"
#include "profile/read.h"

#define ACCOUNT "{account}"

extern const struct embedded_file site_presets[];

int parse_preset(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts names = { 0 };

    for (const struct embedded_file *preset = site_presets; preset->name; preset++) {
        LIST_ADD(arena, names, text_until(arena, preset->name, "."));
        if (text_equal(*LIST_LAST(names), text_lower(arena, text))) {
            *(const char **)out = preset->text;
            return 0;
        }
    }
    return fail(err, ERROR_INVALID,
                "'%.80s' is not one of %s; without --site the offers are discovered", text,
                texts_join(arena, names, ", "));
}

bool preset_wants_account(const char *preset)
{
    return strstr(preset, ACCOUNT) != NULL;
}

const char *preset_fill(struct arena *arena, const char *preset, const char *account)
{
    struct texts lines = text_split(arena, preset, '\n');

    FOR_EACH (line, lines) {
        const char *mark = strstr(*line, ACCOUNT);
        int indent = (int)strspn(*line, " ");

        if (mark)
            *line = text_format(arena, "%.*s%s%.*s%s%s", indent, *line, account ? "" : "# ",
                                (int)(mark - *line) - indent, *line + indent,
                                text_or(account, "ACCOUNT"), mark + strlen(ACCOUNT));
    }
    return texts_join(arena, lines, "\n");
}

struct offers preset_offers(struct arena *arena, const char *account)
{
    struct offers offers = { 0 };

    for (const struct embedded_file *preset = site_presets; preset->name; preset++) {
        const char *yaml =
            text_format(arena, "work_dir: /\n%s", preset_fill(arena, preset->text, account));
        struct profile profile;
        struct error ignored; /* an account that no site could have */

        if (profile_read(arena, yaml, &profile, &ignored) == 0)
            FOR_EACH (offer, profile.offers)
                LIST_ADD(arena, offers, *offer);
    }
    return offers;
}

/* Jean Zay keeps the active project in the environment. */
const char *preset_account(const char *given)
{
    const char *project = getenv("IDRPROJ");

    return text_or(given, is_site_word(project) ? project : NULL);
}
