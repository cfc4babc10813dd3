/* What a member may see of a job. Everyone sees that it exists; a private job's contents are its
 * owner's alone, and of a direct job the server has none. */
#ifndef SERVER_API_VISIBILITY_H
#define SERVER_API_VISIBILITY_H

#include "berth/model/spec.h"
#include "http/request.h"

/* Runs before every handler. It goes by the route's path, so a new route below a job, a group or a
 * fetch is guarded without its handler's doing. It sets reads_as_owner. */
int guard_route(struct request *req, struct error *err);

/* Leaves only what the caller may see. ATTEMPTS may be NULL. */
void conceal_job(const struct request *req, struct job_view *job, struct attempt_views *attempts);
void conceal_group(const struct request *req, struct group_view *group);

/* Others are not shown the way to a folder that has credential files, so they cannot run there. */
int conceal_folders(struct request *req, const struct job_view *job, struct attempt_views *attempts,
                    struct error *err);

/* Returns 1, having replied, if the job is a direct one; else 0. */
int reply_why_if_direct(struct request *req, int64_t id, struct error *err);

#endif
