#include "submit/bring_back.h"

#include <inttypes.h>
#include <stdlib.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "files/deliver.h"
#include "files/results.h"
#include "submit/workdir.h"

struct chain_download {
    struct session *session;
    json_t *seen;
    struct texts set_aside, left_alone;
};

static int bring_files(struct chain_download *self, const struct fetch_view *fetch,
                       const struct destination *to, struct error *err)
{
    struct delivery delivery;

    if (deliver(self->session, fetch, to, &delivery, err) < 0)
        return -1;
    FOR_EACH (path, delivery.set_aside)
        texts_add_once(self->session->arena, &self->set_aside, *path);
    texts_add_all(self->session->arena, &self->left_alone, delivery.conflicts);
    return 0;
}

/* The agent has already sent the job's small files to the server. Any others must be asked for. */
static int bring_job(struct chain_download *self, int64_t id, const struct destination *to,
                     struct error *err)
{
    struct fetch_view fetch;

    if (fetch_await(self->session, id, &(struct fetch_request){ 0 }, &fetch, err) < 0)
        return -1;
    bool has_more = fetch.result.left_out.count > 0 && !fetch.result.in_place;

    if ((has_more
         && fetch_await(self->session, id, &(struct fetch_request){ TEXTS("/*") }, &fetch, err) < 0)
        || bring_files(self, &fetch, to, err) < 0)
        return -1;
    if (has_more)
        fetch_drop(self->session, &fetch);
    return 0;
}

/* A job or group of the chain. */
struct chain_step {
    struct job_views jobs; /* the job that ended last comes first */
    bool side_by_side;
};

struct chain_steps {
    LIST_OF(struct chain_step);
};

static int compare_steps(const void *a, const void *b)
{
    int64_t x = ((const struct chain_step *)a)->jobs.items->id,
            y = ((const struct chain_step *)b)->jobs.items->id;

    return (x < y) - (x > y);
}

/* Finds LAST and all jobs and groups whose files it took, directly or not, with the newest first.
 * Another member's job passes on no files, so it is left out. */
static int find_chain(struct session *session, struct reference last, struct chain_steps *chain,
                      struct error *err)
{
    struct arena *arena = session->arena;
    struct texts ids = { 0 };
    const char *owner = NULL;

    LIST_ADD(arena, ids, reference_text(arena, last));
    for (size_t i = 0; i < ids.count; i++) {
        struct job_views jobs;
        struct reference id;
        struct spec spec;
        struct call get = { .schema = &spec_schema, .record = &spec };

        if (parse_reference(arena, ids.items[i], &id, err) < 0
            || jobs_fetch(session, id, &jobs, err) < 0)
            return -1;
        owner = text_or(owner, jobs.items->user);
        if (jobs.items->purged_at || job_is_direct(jobs.items)
            || !text_equal(jobs.items->user, owner))
            continue;
        get.path = reference_path(arena, id, "/spec?show=1");
        if (session_call(session, &get, err) < 0)
            return -1;
        texts_add_all(arena, &spec.policy.files_of, jobs.items->files_of);

        struct references earlier = chain_ids(arena, &spec.policy);

        FOR_EACH (each, earlier)
            texts_add_once(arena, &ids, reference_text(arena, *each));
        sort_by_end(jobs);
        LIST_ADD(arena, *chain, { jobs, !spec.tasks.chain });
    }
    if (chain->count > 1)
        qsort(chain->items, chain->count, sizeof *chain->items, compare_steps);
    return 0;
}

/* Only the newest job or group overwrites local files. The user may already have downloaded an
 * earlier job's files, and edited them. */
int bring_back(struct session *session, struct reference id, struct error *err)
{
    struct arena *arena = session->arena;
    struct chain_download self = { session, json_keep(arena, json_object()) };
    struct chain_steps chain = { 0 };

    if (find_chain(session, id, &chain, err) < 0)
        return -1;
    FOR_EACH (step, chain) {
        FOR_EACH (job, step->jobs) {
            struct destination here = { ".", step == chain.items, self.seen,
                                        step->side_by_side ? job->group : NULL,
                                        text_format(arena, ".%" PRId64, job->id) };

            if (!job->started_at || !job->ended_at || bring_job(&self, job->id, &here, err) == 0)
                continue;
            if (step == chain.items)
                return fail_within(err, "the files of job %" PRId64 " have not come", job->id);
            log_line("note: the files of job %" PRId64 " have not come: %s", job->id, err->text);
        }
    }
    if (self.set_aside.count > 0)
        log_line("note: each task had its own %.500s; the last one's is under that name, and the "
                 "others end in their job's id",
                 texts_join(arena, self.set_aside, ", "));
    if (self.left_alone.count > 0)
        log_line(
            "note: you have other contents in %.500s, which stay; `berth get` has the jobs' own",
            texts_join(arena, self.left_alone, ", "));
    return 0;
}
