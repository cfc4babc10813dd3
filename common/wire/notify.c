#include "berth/wire/notify.h"

#include <string.h>

#include "berth/base/limits.h"

const char *const subject_names[] = { "jobs", "idle", "credits", "agents", NULL };

#define RECORD struct new_webhook
const struct schema new_webhook_schema =
    STRICT_SCHEMA(FIELD(name), FIELD(url), FIELD(user), FIELD(about));
#undef RECORD

#define RECORD struct webhook_change
const struct schema webhook_change_schema = STRICT_SCHEMA(FIELD(url), FIELD(about));
#undef RECORD

#define RECORD struct contact_change
const struct schema contact_change_schema = STRICT_SCHEMA(FIELD(email), FIELD(about));
#undef RECORD

#define RECORD struct receiver_view
const struct schema receiver_view_schema =
    SCHEMA(FIELD(name), FIELD(user), FIELD(address), FIELD(about), FIELD(waiting), FIELD(delivered),
           TIME_FIELD(delivered_at), FIELD(problem));
#undef RECORD

#define RECORD struct contact
const struct schema contact_schema =
    SCHEMA(RECORD_FIELD(mail, receiver_view_schema), FIELD(reachable));
#undef RECORD

int check_subjects(struct texts subjects, struct error *err)
{
    return enum_check_names(subject_names, subjects, err);
}

int parse_subjects(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (parse_names(arena, text_lower(arena, text), out, err) < 0)
        return -1;
    return check_subjects(*(struct texts *)out, err);
}

/* No '%', '!', '|' or '/': mail servers read those as a route, a program or a file. */
int check_email(const char *address, struct error *err)
{
    size_t local = strspn(address, LETTERS DIGITS "._-+'=");

    if (!strspn(address, LETTERS DIGITS "_") || address[local] != '@'
        || !strspn(address + local + 1, LETTERS DIGITS)
        || !text_made_of(address + local + 1, LETTERS DIGITS ".-") || strstr(address, "..")
        || address[strlen(address) - 1] == '.' || strlen(address) > LIMIT_EMAIL)
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not one plain address of up to %d bytes, such as ada@example.org",
                    address, LIMIT_EMAIL);
    return 0;
}

int parse_email(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char **address = out;

    *address = text_equal(text, "none") ? "" : text_trim(arena, text);
    return **address ? check_email(*address, err) : 0;
}
