/* du and clean. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "berth/wire/files.h"
#include "client/follow.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

#define MEASURING_MS (20 * SECOND_MS)
#define CLEANING_MS (600 * SECOND_MS)
#define POLL_MS 200

struct settings {
    struct cleaning cleaning;
    int64_t older_s;
    bool yes;
};

static int ask(struct session *session, struct call call, struct space_views *views, json_t **json,
               struct error *err)
{
    call.schema = &space_view_schema;
    call.list = views;
    if (session_call(session, &call, err) < 0)
        return -1;
    *json = call.answer_json;
    return 0;
}

/* Asks the server again and again, until every agent that is online has answered or PATIENCE_MS has
 * passed. */
static int await_agents(struct session *session, int64_t patience_ms, struct space_views *views,
                        json_t **json, struct error *err)
{
    for (int64_t deadline = clock_steady() + patience_ms, pause_ms = POLL_MS / 4;;
         clock_sleep(pause_ms), pause_ms = MIN(2 * pause_ms, 5 * POLL_MS)) {
        bool is_waiting = false;

        if (ask(session, (struct call){ .path = "/v1/space" }, views, json, err) < 0)
            return -1;
        FOR_EACH (view, *views)
            is_waiting |= view->online && view->pending > 0;
        if (!is_waiting || clock_steady() > deadline)
            return 0;
    }
}

static const char *remark_on(struct arena *arena, const struct space_view *view)
{
    if (!view->cluster)
        return text_format(arena, "of a quota of %s", format_bytes(arena, view->quota));
    if (view->unmeasured > 0)
        return text_format(arena, "and %s not yet measured",
                           text_counted(arena, view->unmeasured, "folder"));
    return view->online ? NULL : "its agent is offline";
}

static int du(struct invocation *call, struct error *err)
{
    static const struct column columns[] = { { "WHERE" },        { "JOBS", RIGHT },
                                             { "FILES", RIGHT }, { "CACHE", RIGHT },
                                             { "DATA", RIGHT },  { "NOTE", REMARK, true } };
    struct arena *arena = call->arena;
    struct table table = TABLE(arena, columns);
    struct space_views views;
    struct session session;
    json_t *json;

    if (session_open(arena, &session, err) < 0
        || ask(&session, (struct call){ "POST", "/v1/space/measure" }, &views, &json, err) < 0
        || await_agents(&session, MEASURING_MS, &views, &json, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, json);
    FOR_EACH (view, views) {
        table_add(&table, text_or(view->cluster, "the server"));
        table_add(&table, format_integer(arena, view->jobs));
        table_add(&table, format_bytes(arena, view->bytes));
        table_add(&table,
                  view->cache_bytes == NONE ? NULL : format_bytes(arena, view->cache_bytes));
        table_add(&table, view->cluster ? format_bytes(arena, view->data_bytes) : NULL);
        table_add(&table, remark_on(arena, view));
    }
    return table_print(&table, "");
}

/* "3 jobs on yen (1.5G)", for each cluster that the cleaning is about, or for the server. */
static struct texts describe(struct arena *arena, const struct cleaning *cleaning,
                             struct space_views views)
{
    struct texts parts = { 0 };

    FOR_EACH (view, views)
        if (view->jobs > 0 && cleaning->server == !view->cluster)
            LIST_ADD(arena, parts,
                     text_format(arena, "%s %s %s (%s)", text_counted(arena, view->jobs, "job"),
                                 view->cluster ? "on" : "at", text_or(view->cluster, "the server"),
                                 format_bytes(arena, view->bytes)));
    return parts;
}

static int confirm(const struct settings *settings, struct error *err)
{
    char answer[16] = "";

    if (settings->yes)
        return 0;
    if (!is_terminal(stdin))
        return fail(err, ERROR_REFUSED,
                    "nothing was deleted, since there is no terminal to ask at; give --yes");
    fputs("Go on? [y/N] ", stderr);
    return fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y')
               ? 0
               : fail(err, ERROR_REFUSED, "nothing was deleted");
}

static int send_cleaning(struct session *session, struct cleaning cleaning, bool dry_run,
                         struct texts *parts, struct error *err)
{
    struct space_views views;
    json_t *json;

    cleaning.dry_run = dry_run;
    if (ask(session,
            (struct call){ "POST", "/v1/space/clean",
                           record_to_json(session->arena, &cleaning_schema, &cleaning) },
            &views, &json, err)
        < 0)
        return -1;
    *parts = describe(session->arena, &cleaning, views);
    return 0;
}

/* Shows what would be deleted, asks for confirmation unless --yes is given, and deletes it. A job
 * that ends while the prompt waits keeps its files. */
static int clean(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct cleaning cleaning = settings->cleaning;
    struct arena *arena = call->arena;
    struct space_views views;
    struct session session;
    struct references ids;
    struct texts parts;
    json_t *json;

    cleaning.ids = call->args;
    cleaning.ended_before = settings->older_s ? clock_now() - settings->older_s * SECOND_MS : 0;
    if (cleaning.cache_only && (cleaning.server || cleaning.ids.count > 0))
        return fail(err, ERROR_USAGE, "--cache takes neither ids nor --server");
    if (read_references(call, &ids, err) < 0 || session_open(arena, &session, err) < 0
        || send_cleaning(&session, cleaning, true, &parts, err) < 0)
        return -1;
    if (parts.count == 0 && (cleaning.server || cleaning.ids.count > 0))
        return fail(err, ERROR_NOT_FOUND,
                    "there is nothing to delete: only your own ended jobs count, and none whose "
                    "files an unfinished job needs");
    if (parts.count > 0) {
        log_line("This deletes for good %s of %s.",
                 cleaning.server ? "the snapshots and returned files"
                                 : "all that was written in the folders",
                 texts_join(arena, parts, ", "));
        cleaning.ended_before = cleaning.ended_before || settings->yes ? cleaning.ended_before
                                                                       : clock_now() + SECOND_MS;
    }
    cleaning.cache_only |= parts.count == 0;
    if ((parts.count > 0 && confirm(settings, err) < 0)
        || send_cleaning(&session, cleaning, false, &parts, err) < 0
        || await_agents(&session, CLEANING_MS, &views, &json, err) < 0
        || send_cleaning(&session, cleaning, true, &parts, err) < 0)
        return -1;
    if (parts.count > 0)
        return fail(err, ERROR_REFUSED,
                    "still there: %s. An agent that is offline deletes them when it is back; one "
                    "with `signers` never does",
                    texts_join(arena, parts, ", "));
    log_line("%s", cleaning.cache_only
                       ? "No job's folder was deleted; the caches are emptied of what no job needs."
                       : "Deleted.");
    return 0;
}

const struct command du_command = {
    .name = "du",
    .summary = "Show what your jobs' files take on each cluster and at the server",
    .details = "On a cluster that is what your ended jobs wrote, the agent's cache, and the\n"
               "copies of data sets, which `berth data rm` removes.",
    .example = "berth du",
    .has_json = true,
    .run = du,
};

static const struct flag flags[] = {
    { "--cluster", "A[,B]", parse_names, AT(cleaning.clusters),
      "only jobs that ended on these clusters" },
    { "--older", "TIME", parse_interval, AT(older_s),
      "only jobs that ended this long ago, such as 30d" },
    { "--server", NULL, NULL, AT(cleaning.server),
      "their snapshots and returned files at the server instead" },
    { "--cache", NULL, NULL, AT(cleaning.cache_only),
      "only the agents' caches, which lose nothing" },
    { "--yes", NULL, NULL, AT(yes), "do not ask" },
    { 0 },
};

const struct command clean_command = {
    .name = "clean",
    .arguments = "[ID...]",
    .summary = "Delete your ended jobs' folders on the clusters, after asking",
    .details = "Without ids it empties the agents' caches too. It spares the files that an\n"
               "unfinished job needs, and every folder of your own.",
    .example = "berth clean --older 30d\n  berth clean 12 g3 --yes",
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = clean,
};
