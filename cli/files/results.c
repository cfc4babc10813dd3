#include "files/results.h"

#include <inttypes.h>
#include <stdlib.h>

#include "berth/base/limits.h"
#include "berth/os/log.h"
#include "output/jobs.h"

int fetch_await(struct session *session, int64_t id, const struct fetch_request *request,
                struct fetch_view *fetch, struct error *err)
{
    struct arena *arena = session->arena;
    struct call call = { "POST", text_format(arena, "/v1/jobs/%" PRId64 "/fetches?archive=0", id),
                         record_to_json(arena, &fetch_request_schema, request),
                         .schema = &fetch_view_schema, .record = fetch };

    if (session_call(session, &call, err) < 0)
        return -1;
    if (!fetch->done && fetch->stale)
        log_line("The agent on %s is offline; waiting for it.", fetch->cluster);
    call = (struct call){ .path = text_format(arena, "/v1/fetches/%" PRId64 "?archive=0&wait=%d",
                                              fetch->id, LIMIT_WAIT_S),
                          .schema = &fetch_view_schema,
                          .record = fetch };
    while (!fetch->done)
        if (session_persist(session, arena, &call, err) < 0)
            return -1;
    const char *loss = folder_loss(fetch->folder_state);

    if (fetch->result.problem && loss)
        return fail(err, ERROR_REFUSED, "its folder on %s %s: %s", fetch->cluster, loss,
                    fetch->result.problem);
    if (loss && (request->patterns.count > 0 || fetch->result.left_out.count > 0))
        log_line("note: the folder of job %" PRId64 " on %s %s", id, fetch->cluster, loss);
    if (fetch->result.problem)
        return fail(err, ERROR_REFUSED, "the agent on %s cannot send the files: %s", fetch->cluster,
                    fetch->result.problem);
    return 0;
}

void fetch_drop(struct session *session, const struct fetch_view *fetch)
{
    session_call(session,
                 &(struct call){ "POST", text_format(session->arena, "/v1/fetches/%" PRId64 "/done",
                                                     fetch->id) },
                 &(struct error){ 0 });
}

static int compare_ends(const void *a, const void *b)
{
    const struct job_view *x = a, *y = b;

    return x->ended_at != y->ended_at ? (x->ended_at < y->ended_at) - (x->ended_at > y->ended_at)
                                      : (x->id < y->id) - (x->id > y->id);
}

void sort_by_end(struct job_views jobs)
{
    if (jobs.count > 1)
        qsort(jobs.items, jobs.count, sizeof *jobs.items, compare_ends);
}
