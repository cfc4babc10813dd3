/* An agent's reports on the folders of its ended attempts, and the list of folders that it must not
 * remove. */
#include "store/folders.h"
#include "api/api.h"
#include "berth/base/limits.h"

/* GET /v1/agent/folders */
int api_folder_list(struct request *req, struct error *err)
{
    struct job_folders page;
    struct job_folder after = { "" };

    if (request_query(req, "after", parse_name, &after.attempt_id, err) < 0
        || request_query(req, "seat", parse_natural, &after.seat, err) < 0
        || store_folders(req->tx, req->caller.agent_id, &after, &page, err) < 0)
        return -1;
    return reply_record(req, 200, &job_folders_schema, &page);
}

/* POST /v1/agent/folders */
int api_folder_report(struct request *req, struct error *err)
{
    struct job_folders found;

    if (request_body(req, &job_folders_schema, &found, err) < 0)
        return -1;
    if (found.folders.count > LIMIT_PAGE)
        return fail(err, ERROR_TOO_LARGE, "a report has at most %d folders", LIMIT_PAGE);
    FOR_EACH (folder, found.folders)
        if (store_folder_save(req->tx, req->caller.agent_id, folder, err) < 0)
            return -1;
    return reply_nothing(req);
}

/* GET /v1/agent/folders/needed */
int api_folders_needed(struct request *req, struct error *err)
{
    struct needed_folders needed;

    if (store_folders_needed(req->tx, req->caller.agent_id, &needed, err) < 0)
        return -1;
    return reply_record(req, 200, &needed_folders_schema, &needed);
}
