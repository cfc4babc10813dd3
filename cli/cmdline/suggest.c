#include "cmdline/suggest.h"

#include "berth/wire/views.h"
#include "client/session.h"

#define MY_JOBS "/v1/jobs?mine=1&limit=30"

/* Where the suggestions for a completion slot come from. The first row that fits the slot is
 * used. */
static const struct source {
    const char *command; /* a prefix of the command's name */
    const char *slot;    /* a flag, or the placeholder of an argument */
    const char *path;    /* the route to ask; NULL for no suggestions */
    const char *word_key, *description_key;
} sources[] = {
    { "cancel", "ID", MY_JOBS "&state=" UNFINISHED_STATES, "id", "name" },
    { "", "ID", MY_JOBS, "id", "name" },
    { "", "--after", MY_JOBS, "id", "name" },
    { "", "--from", MY_JOBS, "id", "name" },
    { "", "--attach", MY_JOBS "&state=" UNFINISHED_STATES, "id", "name" },
    { "", "CLUSTER", "/v1/clusters", "name", "scheduler" },
    { "", "ID|CLUSTER", "/v1/clusters", "name", "scheduler" },
    { "", "--cluster", "/v1/clusters", "name", "scheduler" },
    { "", "--user", "/v1/users", "name" },
    { "", "--data", "/v1/data", "name", "reference" },
    { "data", "NAME", "/v1/data", "name", "reference" },
    { "user add", "NAME" },
    { "user", "NAME", "/v1/users", "name" },
    { "webhook add", "NAME" },
    { "webhook", "NAME", "/v1/webhooks", "name" },
};

static const struct source *source_of(const struct completion_slot *slot)
{
    for (const struct source *source = sources; source < sources + COUNT(sources); source++)
        if (text_after(slot->command, source->command)
            && text_equal(source->slot, text_or(slot->flag, slot->placeholder)))
            return source->path ? source : NULL;
    return NULL;
}

static const char *text_at(struct arena *arena, const json_t *item, const char *key)
{
    const json_t *value = key ? json_object_get(item, key) : NULL;

    return json_is_integer(value) ? format_integer(arena, json_integer_value(value))
                                  : text_or(json_string_value(value), "");
}

struct suggestions suggest(struct arena *arena, const struct completion_slot *slot)
{
    const struct source *source = source_of(slot);
    struct call get = { .path = source ? source->path : NULL };
    struct suggestions found = { 0 };
    struct error ignored;

    if (!source || call_server(arena, &get, &ignored) < 0)
        return found;
    for (size_t i = 0; i < json_array_size(get.answer_json); i++) {
        const json_t *item = json_array_get(get.answer_json, i);

        LIST_ADD(arena, found,
                 { text_at(arena, item, source->word_key),
                   text_at(arena, item, source->description_key) });
    }
    return found;
}
