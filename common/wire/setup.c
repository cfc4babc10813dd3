#include "berth/wire/setup.h"

#include "berth/base/limits.h"
#include "berth/os/file.h"

/* JSON takes at most six bytes for each byte of a profile. */
#define LONGEST_LINE (8 * LIMIT_SITE_PROFILE * LIMIT_SITE_PROFILES)

static const char *const kind_names[] = { "programs", "plan",         "cluster",
                                          "consent",  "login invite", "agent invite",
                                          "done",     "failed",       NULL };

#define RECORD struct setup_message
const struct schema setup_message_schema =
    SCHEMA(ENUM_FIELD(kind, kind_names), FIELD(step), FIELD(text), FIELD(cluster),
           FIELD(cluster_id), FIELD(online_within_s));
#undef RECORD

#define RECORD struct setup_plan
const struct schema setup_plan_schema =
    SCHEMA(FIELD(protocol), FIELD(user), FIELD(url), FIELD(authority), FIELD(destination),
           FIELD(cluster), FIELD(must_exist), FIELD(signer), FIELD(work_dir), FIELD(preset),
           FIELD(account), FIELD(scheduler), FIELD(poll_s), FIELD(no_import));
#undef RECORD

#define RECORD struct setup_cluster
const struct schema setup_cluster_schema =
    SCHEMA(FIELD(name), FIELD(profiles), FIELD(online_hosts));
#undef RECORD

#define RECORD struct setup_consent
const struct schema setup_consent_schema = SCHEMA(FIELD(is_given));
#undef RECORD

static int has_gone(struct error *err)
{
    return fail(err, ERROR_UNAVAILABLE, "the connection has ended");
}

/* The first line end is for noise that has none of its own. */
int setup_send(struct arena *arena, int fd, const struct schema *schema, const void *record,
               struct error *err)
{
    const char *line =
        text_format(arena, "\n" SETUP_MARK "%s\n", record_write(arena, schema, record));

    return file_write_all(fd, bytes_of(line), err) < 0 ? has_gone(err) : 0;
}

static int read_line(struct arena *arena, FILE *stream, const char **line, struct error *err)
{
    struct buf text = { .arena = arena, .limit = LONGEST_LINE };

    for (int byte; (byte = getc(stream)) != '\n';) {
        if (byte == EOF)
            return has_gone(err);
        if (!buf_add(&text, &(char){ (char)byte }, 1))
            return fail(err, ERROR_TOO_LARGE, "the other side printed a line of over %d MiB",
                        (int)(LONGEST_LINE / MIB));
    }
    *line = buf_text(&text);
    return 0;
}

int setup_receive(struct arena *arena, FILE *stream, const struct schema *schema, void *record,
                  struct error *err)
{
    const char *json = NULL, *line;

    while (!json) {
        struct arena scratch = { 0 };
        int result = read_line(&scratch, stream, &line, err);

        json = result < 0 ? NULL : text_copy(arena, text_after(line, SETUP_MARK));
        arena_free(&scratch);
        if (result < 0)
            return -1;
    }
    return record_read(arena, schema, bytes_of(json), record, err);
}
