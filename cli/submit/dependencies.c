#include "submit/dependencies.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/tasks.h"
#include "berth/wire/web.h"
#include "client/follow.h"
#include "client/group.h"
#include "submit/workdir.h"

/* Reads TEXT as an id of Berth's. "2147420003_7" and "2147420003[7].berth" name the task with index
 * 7 of that array. */
static int find_by_berth_id(struct session *session, const char *text, struct reference *id,
                            struct error *err)
{
    struct arena *arena = session->arena;
    const char *whole = text_until(arena, text, "_["), *rest = text + strlen(whole);
    const char *index = *rest ? text_until(arena, rest + 1, "]*") : "";
    struct job_views tasks;

    if (parse_reference(arena, *rest ? whole : text, id, err) < 0)
        return -1;
    if (!*index)
        return 0;
    if (id->group && group_tasks(session, id->group, NULL, &tasks, NULL, err) < 0)
        return -1;
    for (size_t i = 0; id->group && i < tasks.count; i++) {
        if (text_equal(tasks.items[i].task, index)) {
            *id = (struct reference){ tasks.items[i].id };
            return 0;
        }
    }
    return fail(err, ERROR_NOT_FOUND, "%s has no task %s", whole, index);
}

/* If TEXT is Berth's id of one of this member's jobs, adds that job to IDS. */
static int add_own_by_berth_id(struct session *session, const char *text, struct texts *ids,
                               struct error *err)
{
    struct session_view me;
    struct call who = { .path = "/v1/session", .schema = &session_view_schema, .record = &me };
    struct job_outline outline;
    struct reference id;

    if (find_by_berth_id(session, text, &id, err) < 0
        || outline_fetch(session, id, &outline, err) < 0)
        return err->kind == ERROR_NOT_FOUND || err->kind == ERROR_INVALID ? 0 : -1;
    if (session_call(session, &who, err) < 0)
        return -1;
    if (text_equal(outline.user, me.user))
        LIST_ADD(session->arena, *ids, reference_text(session->arena, id));
    return 0;
}

static int find_by_any_id(struct session *session, const char *text, struct texts *ids,
                          struct error *err)
{
    struct arena *arena = session->arena;
    struct buf path = { .arena = arena };
    struct texts found = { 0 }, described = { 0 }, matches = { 0 };
    struct job_views jobs;
    json_t *json;

    buf_printf(&path, "/v1/jobs?mine=1&");
    query_add(&path, "scheduler_id", strstr(text, "[]") ? text_until(arena, text, "[") : text);
    if (add_own_by_berth_id(session, text, &found, err) < 0
        || session_read_pages(session, buf_text(&path), 0, LIMIT_PAGE, &json, err) < 0
        || list_from_json(arena, &job_view_schema, json, &jobs, err) < 0)
        return -1;
    FOR_EACH (id, found) {
        LIST_ADD(arena, matches, *id);
        LIST_ADD(arena, described, text_format(arena, "Berth's %s", *id));
    }
    FOR_EACH (job, jobs) { /* the tasks of an array sent without Berth count as one match */
        const char *id = format_integer(arena, job->id);
        const char *match =
            job_is_direct(job) && strpbrk(job->scheduler_id, "_[") ? job->cluster : id;

        if (!texts_have(matches, match))
            LIST_ADD(arena, described,
                     text_format(arena, "job %s, which is %s on %s", id, job->scheduler_id,
                                 job->cluster));
        texts_add_once(arena, &matches, match);
        texts_add_once(arena, &found, id);
    }
    if (matches.count != 1)
        return fail(
            err, ERROR_REFUSED,
            "its dependency %s %s%s; give Berth's id with --after, --after-any or --after-fail",
            text,
            matches.count ? "could be " : "is none of your jobs, by Berth's id or a scheduler's",
            texts_join(arena, described, ", or "));
    texts_add_all(arena, ids, found);
    return 0;
}

int dependencies_resolve(struct session *session, const struct control *control, struct spec *spec,
                         struct error *err)
{
    struct policy *policy = &spec->policy;
    struct texts *const lists[] = { &policy->after, &policy->after_any, &policy->after_fail,
                                    tasks_make_group(&spec->tasks) ? &policy->after_each
                                                                   : &policy->after };

    policy->singleton = control->singleton;
    FOR_EACH (dependency, control->dependencies) {
        struct texts *ids = lists[dependency->condition];
        struct reference id;

        if ((control->has_berth_ids ? find_by_berth_id(session, dependency->id, &id, err)
                                    : find_by_any_id(session, dependency->id, ids, err))
            < 0)
            return -1;
        if (control->has_berth_ids)
            texts_add_once(session->arena, ids, reference_text(session->arena, id));
    }
    return 0;
}
