/* The returned files of some jobs as one zip, for the dashboard. It is laid out as `berth get` lays
 * out a group.
 *
 * Both routes first make a plan, which walks the files only to count them. Neither route takes the
 * lock or asks a cluster for anything: the plan names the jobs for which the caller can do that. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/api.h"
#include "api/visibility.h"
#include "berth/base/utf8.h"
#include "berth/model/task_folder.h"
#include "berth/model/tasks.h"
#include "berth/os/file.h"
#include "berth/wire/web.h"
#include "store/fetches.h"
#include "store/packer.h"

#define NOTES_FILE "Not included.txt" /* no task's folder has a space in its name */

/* A job whose results are at the server. */
struct source {
    int64_t id, ended_at;
    struct fetch_view fetch;
    const char *folder; /* in the zip; "" for the tasks of a group that share one folder */
};

/* The jobs that have no files in the zip for one reason. */
struct absence {
    const char *reason;
    struct indices jobs;
};

struct zip {
    struct request *req;
    struct zip_plan plan;
    struct {
        LIST_OF(struct source);
    } sources;
    struct {
        LIST_OF(struct absence);
    } absences;
};

static void add_absent(struct zip *zip, int64_t id, const char *reason)
{
    size_t at = 0;

    while (at < zip->absences.count && !text_equal(zip->absences.items[at].reason, reason))
        at++;
    if (at == zip->absences.count)
        LIST_ADD(zip->req->arena, zip->absences, { reason });
    LIST_ADD(zip->req->arena, zip->absences.items[at].jobs, id);
}

static int read_jobs(struct request *req, struct jobs_results *jobs, struct error *err)
{
    struct zip_request asked;
    int64_t id;

    if (request_body(req, &zip_request_schema, &asked, err) < 0)
        return -1;
    if (asked.jobs.count < 1 || asked.jobs.count > LIMIT_DOWNLOAD_JOBS)
        return fail(err, ERROR_INVALID, "choose from 1 to %d jobs", LIMIT_DOWNLOAD_JOBS);
    FOR_EACH (text, asked.jobs)
        if (parse_natural(req->arena, *text, &id, err) < 0)
            return fail_within(err, "jobs");
    if (store_jobs_results(req->tx, asked.jobs, jobs, err) < 0)
        return -1;

    json_t *known = json_keep(req->arena, json_object());

    FOR_EACH (job, *jobs)
        json_object_set_new(known, format_integer(req->arena, job->id), json_true());
    FOR_EACH (text, asked.jobs)
        if (!json_object_get(known, *text))
            return fail(err, ERROR_NOT_FOUND, "there is no job %s", *text);
    return 0;
}

/* Why the server has no results of the job, and awaits none; or NULL. */
static const char *why_absent(struct zip *zip, const struct job_results *job)
{
    struct request *req = zip->req;

    if (!job->ended_at)
        return "not ended yet";
    if (!job->has_run)
        return "never ran";
    if (job->fetch_id)
        return NULL;
    if (job->purged)
        return "purged";
    if (!job->has_left)
        return "the agent has not seen the run end";
    if (!req->reads_as_owner)
        return "the server does not have the files, and only their owner can ask the cluster";
    LIST_ADD(req->arena, zip->plan.to_ask, format_integer(req->arena, job->id));
    return "the cluster has not sent the files; `berth get` asks again, and says why";
}

/* Counts the job as awaited, or adds it to the sources, the absent jobs or both. */
static void add_fetched(struct zip *zip, const struct source *source)
{
    const struct fetch_view *fetch = &source->fetch;
    struct arena *arena = zip->req->arena;

    if (fetch->done)
        LIST_ADD(arena, zip->sources, *source);
    else if (fetch->stale)
        add_absent(zip, source->id,
                   text_format(arena, "the files are still on %s, whose agent is offline",
                               fetch->cluster));
    else
        zip->plan.awaited++;
    if (fetch->done && !fetch->result.tree && !fetch->result.digest)
        add_absent(zip, source->id,
                   fetch->result.files ? "only credential files came back" : "no files came back");
}

static int add_job(struct zip *zip, const struct job_results *job, const char *folder,
                   bool may_share, struct error *err)
{
    struct source source = { job->id, job->ended_at };

    if (guard_job_files(zip->req, job->id, err) < 0)
        return fail_within(err, "job %" PRId64, job->id);
    const char *reason = why_absent(zip, job);

    if (reason) {
        add_absent(zip, job->id, reason);
        return 0;
    }
    if (store_fetch_view(zip->req->tx, job->fetch_id, &source.fetch, err) < 0)
        return -1;
    source.folder = may_share && source.fetch.result.in_place ? "" : folder;
    add_fetched(zip, &source);
    return 0;
}

static int find_sources(struct zip *zip, struct error *err)
{
    struct arena *arena = zip->req->arena;
    json_t *folders = json_keep(arena, json_object());
    struct jobs_results jobs;
    bool is_one_group = true;

    if (read_jobs(zip->req, &jobs, err) < 0)
        return -1;
    FOR_EACH (job, jobs)
        is_one_group &= job->group && job->group == jobs.items->group;
    FOR_EACH (job, jobs)
        if (add_job(zip, job, task_folder(arena, job->id, job->label, folders), is_one_group, err)
            < 0)
            return -1;
    return 0;
}

/* One pass over the files of all sources. */
struct pass {
    struct packer *packer; /* NULL to count only */
    const char *folder;
    json_t *shared; /* the paths seen so far in a folder that tasks share */
    int64_t files, bytes;
};

static bool is_within_limits(const struct pass *pass)
{
    return pass->files <= LIMIT_DOWNLOAD_FILES && pass->bytes <= LIMIT_DOWNLOAD;
}

static int add_file(void *context, const struct stored_file *file, struct error *err)
{
    struct pass *pass = context;
    struct arena scratch = { 0 };

    if (!path_stays_inside(file->path))
        return fail(err, ERROR_REFUSED, "the server's copy of these files is damaged");
    if (!*pass->folder && json_object_get(pass->shared, file->path))
        return 1;
    if (!*pass->folder)
        json_object_set_new_nocheck(pass->shared, file->path, json_true());
    pass->files++;
    pass->bytes += file->size;

    int result = pass->packer ? packer_add(pass->packer,
                                           path_join(&scratch, pass->folder, file->path), file, err)
                              : 0;

    arena_free(&scratch);
    return result < 0 ? -1 : is_within_limits(pass);
}

/* Each job is read through an arena of its own, so that many jobs take little memory. */
static int walk_sources(struct zip *zip, struct pass *pass, struct error *err)
{
    pass->shared = json_keep(zip->req->arena, json_object());
    FOR_EACH (source, zip->sources) {
        struct arena scratch = { 0 };
        struct tx tx = tx_in_arena(zip->req->tx, &scratch);
        struct request inner = *zip->req;

        inner.arena = &scratch;
        inner.tx = &tx;
        inner.reads_as_owner = false; /* so that a zip never has a credential file */
        pass->folder = source->folder;
        int result = walk_fetch(&inner, &source->fetch, add_file, pass, err);

        arena_free(&scratch);
        if (result < 0)
            return fail_within(err, "job %" PRId64, source->id);
        if (!is_within_limits(pass))
            break;
    }
    return 0;
}

/* The job that ended last comes first, so a shared folder has its files as that job left them. */
static int compare_ends(const void *a, const void *b)
{
    const struct source *x = a, *y = b;

    return x->ended_at != y->ended_at ? (x->ended_at < y->ended_at) - (x->ended_at > y->ended_at)
                                      : (x->id < y->id) - (x->id > y->id);
}

static int make_plan(struct zip *zip, struct error *err)
{
    struct arena *arena = zip->req->arena;
    struct zip_plan *plan = &zip->plan;
    struct pass count = { 0 };

    if (find_sources(zip, err) < 0)
        return -1;
    if (plan->awaited > 0) {
        plan->refusal = "some of these files are still on their way to the server; try again";
        return 0;
    }
    if (zip->sources.count > 1)
        qsort(zip->sources.items, zip->sources.count, sizeof *zip->sources.items, compare_ends);
    if (walk_sources(zip, &count, err) < 0)
        return -1;
    FOR_EACH (absence, zip->absences)
        LIST_ADD(arena, plan->absent,
                 text_format(arena, "%s %s: %s.", absence->jobs.count > 1 ? "Jobs" : "Job",
                             indices_write(arena, absence->jobs), absence->reason));
    if (count.files == 0)
        plan->refusal = text_format(arena, "there are no files to download. %s",
                                    texts_join(arena, plan->absent, " "));
    if (!is_within_limits(&count))
        plan->refusal = text_format(
            arena, "one zip holds at most %s, and these are more; `berth get` downloads them",
            count.bytes > LIMIT_DOWNLOAD
                ? text_format(arena, "%d GiB of files", (int)(LIMIT_DOWNLOAD / GIB))
                : text_counted(arena, LIMIT_DOWNLOAD_FILES, "file"));
    plan->files = plan->refusal ? 0 : count.files;
    plan->bytes = plan->refusal ? 0 : count.bytes;
    return 0;
}

/* POST /v1/jobs/zip/plan */
int api_zip_plan(struct request *req, struct error *err)
{
    struct zip zip = { req };

    return make_plan(&zip, err) < 0 ? -1 : reply_record(req, 200, &zip_plan_schema, &zip.plan);
}

static void note_paths(struct buf *notes, int64_t id, const char *what, struct texts paths)
{
    FOR_EACH (path, paths)
        buf_printf(notes, "Job %" PRId64 ": %s: %s\n", id, what,
                   utf8_printable(notes->arena, *path));
}

/* The text of NOTES_FILE, which is empty if the zip lacks nothing. */
static const char *notes_of(const struct zip *zip)
{
    struct buf notes = { .arena = zip->req->arena };

    FOR_EACH (sentence, zip->plan.absent)
        buf_printf(&notes, "%s\n", *sentence);
    FOR_EACH (source, zip->sources) {
        const struct fetch_result *fetched = &source->fetch.result;

        note_paths(&notes, source->id, "left on the cluster", fetched->left_out);
        note_paths(&notes, source->id, "a credential, which only its owner gets, with `berth get`",
                   fetched->credentials.paths);
    }
    return buf_text(&notes);
}

/* POST /v1/jobs/zip */
int api_zip(struct request *req, struct error *err)
{
    struct zip zip = { req };

    if (make_plan(&zip, err) < 0)
        return -1;
    if (zip.plan.refusal)
        return fail(err, ERROR_CONFLICT, "%s", zip.plan.refusal);

    const char *notes = notes_of(&zip);
    int fd = reply_file_open(req, zip.plan.bytes, err);
    struct pass pack = { fd < 0 ? NULL : packer_open(req->arena, PACK_ZIP, fd, err) };

    if (!pack.packer || (*notes && packer_add_text(pack.packer, NOTES_FILE, notes, err) < 0)
        || walk_sources(&zip, &pack, err) < 0 || packer_finish(pack.packer, err) < 0)
        return -1;
    return reply_file(req, "application/zip", fd, err);
}
