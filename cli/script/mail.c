#include "script/mail.h"

#include <string.h>
#include <strings.h>

#include "berth/wire/notify.h"
#include "script/values.h"

static void add_events(struct arena *arena, struct mail_lines *mail, const char *events)
{
    struct texts words = text_words(arena, events, " ");

    FOR_EACH (event, words)
        texts_add_once(arena, &mail->events, *event);
}

static const char *events_of_type(const char *type)
{
    static const char *const types[][2] = {
        { "BEGIN", NOTIFY_START },        { "END", NOTIFY_END },
        { "FAIL", NOTIFY_FAIL },          { "INVALID_DEPEND", NOTIFY_FAIL },
        { "TIME_LIMIT", NOTIFY_TIMEOUT }, { "ALL", NOTIFY_START " " NOTIFY_END },
    };

    for (size_t i = 0; i < COUNT(types); i++)
        if (strcasecmp(type, types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

int parse_mail_type(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts types = text_words(arena, text, ", ");
    struct request *request = out;

    request->mail.names_events = true;
    FOR_EACH (type, types) {
        if (strcasecmp(*type, "NONE") == 0)
            request->mail.events = (struct texts){ 0 };
        else if (events_of_type(*type))
            add_events(arena, &request->mail, events_of_type(*type));
        else
            texts_add_once(arena, &request->unused, text_format(arena, "--mail-type=%.40s", *type));
    }
    return 0;
}

/* PBS's "a" is for an abort by the scheduler, and TORQUE's "f" for an exit status other than 0. */
int parse_mail_points(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    request->mail = (struct mail_lines){ .user = request->mail.user, .names_events = true };
    for (const char *point = text; *point && !strpbrk(text, "np"); point++) {
        if (strchr("abef", *point))
            add_events(arena, &request->mail,
                       *point == 'b'   ? NOTIFY_START
                       : *point == 'e' ? NOTIFY_END
                                       : NOTIFY_FAIL);
        else if (*point != ',')
            texts_add_once(arena, &request->unused, text_format(arena, "-m %c", *point));
    }
    return 0;
}

/* Without -m, PBS sends mail when a job is aborted. */
int parse_mail_list(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    if (!request->mail.names_events)
        add_events(arena, &request->mail, NOTIFY_FAIL);
    return parse_text_or_null(arena, text, &request->mail.user, err);
}
