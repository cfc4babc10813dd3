/* The builds of environments, in work_dir/environments/:
 *
 *     KEY        a link to the newest build for one member, digest and platform
 *     ID/        one build. It is never built into twice, so a new build disturbs no running job
 *     cache/     the packages that builds have downloaded
 *
 * A build's state is in the files of its folder, each written in one step:
 *
 *     build.json  what it is a build of; staging writes it, with work/ and the scripts
 *     used        staging writes it for each job that asks for the build
 *     job.ID      that job has waited for the build
 *     submitted   the environments loop has called the scheduler, and last saw the job at this time
 *     started     build.sh has begun
 *     exit        build.sh has ended: its status, its seconds, and the KiB that it installed
 *     damaged     it was cut off, or check.sh has found a file missing
 *     unwanted    it has been replaced or removed, and goes once no job uses it
 *
 * So the launch loops, the environments loop and the nodes share no lock.
 *
 * The CLI puts all that an environment's file names among the job's files, and gives the spec
 * one digest of it. So signing, credentials and reruns need nothing of their own. Staging looks
 * for a build of that digest (attempt/environment.c), and until there is one the attempt stays
 * outside the scheduler's queue. The wrapper checks the build's files before it goes to the
 * gate. If a file is missing, the attempt is returned, and the next staging starts a build in a
 * new folder. */
#ifndef AGENT_ENVIRONMENT_BUILDS_H
#define AGENT_ENVIRONMENT_BUILDS_H

#include "berth/model/environment.h"
#include "berth/wire/environments.h"
#include "config/agent.h"

/* The name of a build's job in the scheduler's queue; see batch_tag(). */
#define BUILD_JOB_NAME "environment"

/* In work_dir/environments/. */
#define BUILD_CACHE "cache"

/* The link from an attempt's folder to the build that it uses. */
#define BUILD_LINK "environment"

struct build {
    /* build.json has these. */
    struct build_view view;
    const char *key;
    const char *pins; /* the digest of the pinned versions that it was made with, or NULL */
    int64_t tries;    /* how many builds in a row before this build were cut off or damaged */

    int64_t submitted_at; /* or 0 */
};

struct builds {
    LIST_OF(struct build);
};

/* The path of NAME in work_dir/environments/, and in a build's folder. */
const char *builds_path(struct arena *arena, const struct agent *agent, const char *name);
const char *build_path(struct arena *arena, const struct build *build, const char *name);

/* Loads the build that NAME, an id or a key, leads to. Returns 0 if there is none, or if the site
 * has purged its record. */
int build_load(struct arena *arena, const struct agent *agent, const char *name,
               struct build *build, struct error *err);

/* All builds, the last used first. Also removes what purges and interrupted stagings have left. */
int builds_list(struct arena *arena, const struct agent *agent, struct builds *builds,
                struct error *err);

/* Writes build.json, and makes this the build that its key leads to. */
int build_publish(struct arena *arena, const struct agent *agent, const struct build *build,
                  struct error *err);

/* Writes TEXT, in one step, into the file NAME in the build's folder, such as `used`. */
int build_mark(struct arena *arena, const struct build *build, const char *name, const char *text,
               struct error *err);

/* Marks the builds with these IDS as unwanted, if they are there. */
void builds_retire(struct arena *arena, const struct agent *agent, struct texts ids);

/* Looks for missing files in a build that is ready, unless that was done within MAX_AGE_S, and
 * updates its state. */
void build_verify(struct arena *arena, struct build *build, int64_t max_age_s);

/* The packages that a build which is ready has installed. */
int build_packages(struct arena *arena, const struct build *build, struct texts *packages,
                   struct error *err);

/* At most the last SIZE bytes of the build's log, as printable lines and without credentials. */
const char *build_log(struct arena *arena, const struct build *build, int64_t size);

#endif
