#include "client/group.h"

#include <inttypes.h>

#include "client/follow.h"
#include "output/diagnosis.h"
#include "output/jobs.h"

int group_fetch(struct session *session, int64_t id, const char *query, struct group_view *group,
                json_t **json, struct error *err)
{
    struct call call = {
        .path = reference_path(session->arena, (struct reference){ .group = id }, query),
        .schema = &group_view_schema,
        .record = group,
    };

    if (session_persist(session, session->arena, &call, err) < 0)
        return -1;
    if (json)
        *json = call.answer_json;
    return 0;
}

int group_await_end(struct session *session, int64_t id, struct group_view *group, json_t **json,
                    struct error *err)
{
    const char *query;

    do {
        query = wait_query(session);
        if (group_fetch(session, id, text_or(query, ""), group, json, err) < 0)
            return -1;
    } while (!job_state_is_final(group->state) && query);
    return 0;
}

int group_tasks(struct session *session, int64_t id, const char *states, struct job_views *tasks,
                json_t **json, struct error *err)
{
    json_t *newest_first, *in_order = json_keep(session->arena, json_array());
    struct buf path = { .arena = session->arena };
    struct group_view group; /* fetched so that an unknown group is an error, not an empty list */

    buf_printf(&path, "/v1/jobs?group=%" PRId64 "&", id);
    query_add(&path, "state", states);
    if (group_fetch(session, id, "", &group, NULL, err) < 0
        || session_read_pages(session, buf_text(&path), 0, INT64_MAX, &newest_first, err) < 0)
        return -1;
    for (size_t i = json_array_size(newest_first); i > 0; i--)
        json_array_append(in_order, json_array_get(newest_first, i - 1));
    if (json)
        *json = in_order;
    return list_from_json(session->arena, &job_view_schema, in_order, tasks, err);
}

const char *group_sentence(struct arena *arena, const struct group_view *group)
{
    return text_format(arena, "%s %s: %s", group->id,
                       job_state_is_final(group->state) ? "has ended" : "has not ended",
                       describe_counts(arena, &group->tasks));
}

int group_show(struct session *session, int64_t id, bool json, struct error *err)
{
    struct arena *arena = session->arena;
    struct group_view group;
    struct job_views tasks;
    json_t *whole, *rows;

    if (group_fetch(session, id, "", &group, &whole, err) < 0
        || group_tasks(session, id, NULL, &tasks, &rows, err) < 0)
        return -1;
    if (json) {
        json_object_set(whole, "jobs", rows);
        return print_json(arena, whole);
    }
    print_fact(arena, "group", text_format(arena, "%s, %s", group.id, group.name));
    print_fact(arena, "tasks", describe_counts(arena, &group.tasks));
    print_fact(arena, "reason", group.reason);
    print_fact(arena, "user", group.user);
    print_fact(arena, "GPU-hours", format_unless_zero(arena, group.gpu_hours));
    print_fact(arena, "idle",
               group.gate_s ? text_format(arena, "waited %s s on its nodes for tasks to run",
                                          format_rounded(arena, group.gate_s))
                            : NULL);
    putchar('\n');
    if (print_jobs(arena, rows, WITH_REASON | WITHOUT_NAME, "", err) < 0)
        return -1;
    print_first_diagnosis(arena, tasks);
    return 0;
}

int jobs_fetch(struct session *session, struct reference id, struct job_views *jobs,
               struct error *err)
{
    *jobs = (struct job_views){ arena_alloc(session->arena, sizeof *jobs->items), 1 };
    return id.job ? job_fetch(session, id.job, "", jobs->items, NULL, err)
                  : group_tasks(session, id.group, NULL, jobs, NULL, err);
}
