/* What a member may see of a job. Everyone sees that a job exists. A private job's script, log and
 * files are its owner's alone, and the server does not have a direct job's script, log or files at
 * all. */
#ifndef SERVER_API_VISIBILITY_H
#define SERVER_API_VISIBILITY_H

#include "berth/model/spec.h"
#include "http/request.h"

/* Runs before every handler, and refuses a caller who may not see the job, group or fetch in the
 * path. It goes by the route's path, so a new route below one of those is covered without any code
 * in its handler. It sets reads_as_owner. */
int guard_route(struct request *req, struct error *err);

/* What guard_route() does for a route that gives a job's files, for a job that the body names. */
int guard_job_files(struct request *req, int64_t id, struct error *err);

/* These clear the fields that the caller may not see. ATTEMPTS may be NULL. conceal_job()
 * returns whether the job is private to someone else. */
bool conceal_job(const struct request *req, struct job_view *job, struct attempt_views *attempts);
void conceal_group(const struct request *req, struct group_view *group);

/* Hides the path of a folder that has credential files from all but the job's owner, so that nobody
 * else can run a job there. */
int conceal_folders(struct request *req, const struct job_view *job, struct attempt_views *attempts,
                    struct error *err);

/* If the job is a direct job, replies to `berth why` and returns 1. Else returns 0. */
int reply_why_if_direct(struct request *req, int64_t id, struct error *err);

/* The member whose private things the caller may see, or 0. A read-only session gets 0, since it
 * may be on a wall screen that anyone can click on. So does an unconfirmed login. */
int64_t viewer_of(const struct request *req);

#endif
