/* A job that waits for a build is staged again whenever a build changes, so each call starts from
 * what is on disk.
 *
 * Clusters often begin to build the same file at once, since a job races. So each solves for
 * itself, and then shows the server what it has installed. The first list becomes the pins. A build
 * that differs from the pins is made again, held to them; builds that began together seldom differ.
 */
#include "attempt/environment.h"

#include <gnu/libc-version.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "attempt/stage.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "environment/build_job.h"
#include "preflight/job_env.h"

#define MOST_TRIES 3      /* of one job's builds that are cut off or damaged */
#define TRUSTED_FOR_S 600 /* after a check; the wrapper checks again in any case */
#define LOG_IN_REASON 700 /* bytes */
#define KEY_LENGTH 32

/* In the agent's folder: `berth prepare` has run with a Python project among its files. */
#define PREPARED_FILE "prepared"

/* A request for the build of one job's environment. */
struct request {
    struct arena *arena;
    const struct seat_setup *job;
    const char *cuda;
    struct build wanted; /* a build of it, which has no id yet */
};

/* Packages come in builds for glibc 2.17 and for 2.28, so those two count as platforms. */
static const char *platform_of(struct arena *arena, const char *cuda)
{
    struct utsname machine;

    uname(&machine);
    return text_format(arena, "%s%s%s", machine.machine,
                       strverscmp(gnu_get_libc_version(), "2.28") < 0 ? ", old glibc" : "",
                       cuda ? text_format(arena, ", CUDA %" PRId64, cuda_major(cuda)) : "");
}

/* A build that was made before the profile had `signers` is not used for signed jobs. */
static struct request request_for(const struct seat_setup *job, const struct offer *offer)
{
    struct arena *arena = job->arena;
    const struct profile *profile = &job->agent->profile;
    const struct needs *needs = &job->spec->needs;
    const char *cuda = environment_cuda(&needs->environment, profile->offers, offer);
    struct build_view view = { .user = text_or(job->order->job_summary.user, ""),
                               .file = needs->env,
                               .digest = needs->environment.digest,
                               .platform = platform_of(arena, cuda),
                               .cuda = cuda_major(cuda) };
    const char *all = text_format(arena, "%s\n%s\n%s\n%d", view.user, view.digest, view.platform,
                                  profile->signers.count > 0);

    return (struct request){
        arena, job, cuda, { view, arena_copy(arena, digest_of(arena, bytes_of(all)), KEY_LENGTH) }
    };
}

static const char *digest_of_pins(struct arena *arena, struct texts pins)
{
    return pins.count > 0 ? digest_of(arena, bytes_of(texts_join(arena, pins, "\n"))) : NULL;
}

/* Shows the server the PACKAGES of a build, or none, and sets PINS to those that the job should
 * have. An agent with `signers` takes no pins from the server. */
static int ask_pins(const struct request *self, struct texts packages, bool is_pinned,
                    struct texts *pins, struct error *err)
{
    const struct seat_setup *job = self->job;
    struct versions built = { self->wanted.view.platform, packages,
                              is_pinned || job->agent->profile.signers.count > 0 },
                    answer;
    struct call call = {
        "POST", text_format(self->arena, "/v1/agent/attempts/%s/versions", job->order->attempt_id),
        record_to_json(self->arena, &versions_schema, &built), .schema = &versions_schema,
        .record = &answer
    };

    if (client_call(job->client, self->arena, &call, err) < 0 || versions_check(&answer, err) < 0)
        return fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    *pins = built.is_pinned || answer.packages.count == 0 ? packages : answer.packages;
    return 0;
}

/* Returns 1 if the job may run with this build, which is ready. A build that was held to the pins
 * stands even if it differs from them, as by a package that only this system needs. */
static int has_right_versions(const struct request *self, const struct build *build,
                              struct error *err)
{
    struct texts packages, pins;

    if (build_packages(self->arena, build, &packages, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    if (ask_pins(self, packages, false, &pins, err) < 0)
        return -1;
    if (texts_equal(pins, packages))
        return 1;
    if (!text_equal(build->pins, digest_of_pins(self->arena, pins)))
        return 0;
    return ask_pins(self, packages, true, &pins, err) < 0 ? -1 : 1;
}

/* The build's folder is filled like a job's, with the job's own files and secrets but nothing
 * else. */
static int copy_job_files(const struct request *self, const struct build *build, struct error *err)
{
    const struct spec *whole = self->job->spec;
    struct spec spec = { .files = whole->files,
                         .snapshot = whole->snapshot,
                         .credentials = whole->credentials };
    struct order order = { self->job->order->attempt_id, .is_large = self->job->order->is_large };
    struct seat_setup setup = *self->job;

    setup.order = &order;
    setup.spec = &spec;
    setup.folder = build->view.folder;
    if (gather_files(self->arena, setup.agent, setup.client, &order, &spec, &setup.plan, err) < 0
        || folder_make(self->arena, setup.folder, 0700, err) < 0)
        return -1;
    return seats_fill(&setup, err);
}

static int start_build(const struct request *self, struct build *build, struct error *err)
{
    struct arena *arena = self->arena;
    const struct agent *agent = self->job->agent;
    struct texts pins;

    if (!build_offer(&agent->profile))
        return fail(err, ERROR_REFUSED, "the agent's profile no longer allows builds");
    if (ask_pins(self, (struct texts){ 0 }, false, &pins, err) < 0)
        return -1;
    build->view.id = random_hex(arena, ATTEMPT_ID_LENGTH);
    build->view.folder = builds_path(arena, agent, build->view.id);
    build->pins = digest_of_pins(arena, pins);
    if (copy_job_files(self, build, err) == 0
        && build_write_scripts(arena, agent, build, &self->job->spec->needs.environment, self->cuda,
                               pins, err)
               == 0
        && build_mark(arena, build, "used", "", err) == 0
        && build_publish(arena, agent, build, err) == 0)
        return 0;
    folder_remove(build->view.folder, &(struct error){ 0 });
    return -1;
}

static int refuse_as_failed(const struct request *self, const struct build *build,
                            struct error *err)
{
    struct arena *arena = self->arena;
    struct texts lines = text_words(arena, build_log(arena, build, LOG_IN_REASON), "\n");
    const char *id = arena_copy(arena, build->view.digest, ENVIRONMENT_ID_LENGTH);
    const char *of_pins = text_format(
        arena, " with the versions of its first build (`berth env rm %s` lets it choose anew)", id);

    FOR_EACH (line, lines)
        *line = text_trim(arena, *line);
    return fail(err, ERROR_REFUSED,
                "the build of %s %s%s; `berth env log %s` has its log, which ends: %s",
                self->wanted.view.file,
                build->view.state == BUILD_FAILED ? "failed" : "keeps being cut off or damaged",
                build->pins && build->view.state == BUILD_FAILED ? of_pins : "", id,
                texts_join(arena, lines, " | "));
}

static const char *waiter_file(const struct request *self)
{
    return text_format(self->arena, "job.%" PRId64, self->job->order->job_id);
}

static bool has_waited_for(const struct request *self, const struct build *build)
{
    return file_exists(build_path(self->arena, build, waiter_file(self)));
}

/* How many builds in a row, up to OLD, this job has seen cut off or damaged. A build that served
 * for a day before the site purged it starts a new count. */
static int64_t tries_after(const struct request *self, const struct build *old)
{
    bool has_served = old->view.started_at && clock_now() - old->view.started_at > DAY_MS;

    return old->view.state == BUILD_DAMAGED && has_waited_for(self, old) && !has_served
               ? old->tries + 1
               : 0;
}

/* Returns 1 if the job goes by the build that is there, and 0 if a new one is needed. A build that
 * failed stands for the jobs that waited for it, and is tried again for any other job. */
static int build_stands(const struct request *self, struct build *build, struct error *err)
{
    build_verify(self->arena, build, TRUSTED_FOR_S);
    switch (build->view.state) {
    case BUILD_READY:
        return has_right_versions(self, build, err);
    case BUILD_FAILED:
        return has_waited_for(self, build);
    case BUILD_DAMAGED:
        return tries_after(self, build) >= MOST_TRIES;
    default:
        return build->view.state != BUILD_REMOVING;
    }
}

static int find_or_start_build(const struct request *self, struct build *build, struct error *err)
{
    struct build old;
    int found = build_load(self->arena, self->job->agent, self->wanted.key, &old, err);

    *build = self->wanted;
    if (found <= 0)
        return found < 0 ? -1 : start_build(self, build, err);
    int stands = build_stands(self, &old, err);

    if (stands < 0)
        return -1;
    if (stands) {
        *build = old;
        return build_mark(self->arena, build, "used", "", err);
    }
    build->tries = tries_after(self, &old);
    return start_build(self, build, err) < 0 ? -1
                                             : build_mark(self->arena, &old, "unwanted", "", err);
}

static const char *describe_wait(const struct request *self, const struct build *build)
{
    const struct agent *agent = self->job->agent;
    const struct offer *offer = build_offer(&agent->profile);
    const char *partition = offer ? offer->partition : NULL;

    return text_format(self->arena, "%s %s its environment, %s%s%s", agent->identity.cluster,
                       build->view.state == BUILD_RUNNING ? "is building" : "waits to build",
                       build->view.file, partition ? ", in the partition " : "",
                       text_or(partition, ""));
}

int environment_require(const struct seat_setup *job, const struct offer *offer,
                        const char **folder, struct error *err)
{
    struct build build;

    *folder = NULL;
    if (!job->spec->needs.environment.path)
        return 0;
    struct request self = request_for(job, offer);

    if (find_or_start_build(&self, &build, err) < 0)
        return -1;
    if (build.view.state == BUILD_READY) {
        *folder = build.view.folder;
        return 0;
    }
    if (!build_is_unfinished(&build.view))
        return refuse_as_failed(&self, &build, err);
    if (build_mark(job->arena, &build, waiter_file(&self), "", err) < 0)
        return -1;
    error_set(err, ERROR_BUSY, "%s", describe_wait(&self, &build));
    return 1;
}

int environment_link(const struct seat_setup *job, const char *build, struct error *err)
{
    return build ? link_replace(job->arena, path_join(job->arena, job->folder, BUILD_LINK), build,
                                err)
                 : 0;
}

const char *environment_check_lines(struct arena *arena, const char *build)
{
    if (!build)
        return "";
    build = text_quote(arena, build);
    return text_format(arena,
                       "bash %s/check.sh\n"
                       "case $? in 0) ;; 2) exit %d ;; *) true >%s/damaged; exit %d ;; esac\n",
                       build, EXIT_OTHER_PROCESSOR, build, EXIT_PURGED);
}

/* The first word of a shell command that is neither a keyword nor an assignment; or NULL. */
static const char *program_of(struct arena *arena, const char *command)
{
    struct texts keywords = TEXTS("if", "then", "else", "do", "time", "exec", "!", "{");
    const char *word;

    do
        word = text_take_word(arena, &command, " \t");
    while (word && (texts_have(keywords, word) || strchr(word, '=')));
    return word;
}

/* The shell code of a script or of `sh -c`, or else the command's program. */
static const char *shell_code_of(const struct seat_setup *job)
{
    struct texts argv = job->spec->argv;

    if (job->spec->script.data)
        return is_for_a_shell(job->arena, job->spec) ? job->script : "";
    if (argv.count > 2 && strstr(argv.items[0], "sh")
        && texts_have(TEXTS("-c", "-lc"), argv.items[1]))
        return argv.items[2];
    return argv.items[0];
}

/* The job's first call of a program that no container has, or NULL. */
static const char *host_program(const struct seat_setup *job)
{
    struct arena *arena = job->arena;
    struct texts programs = TEXTS("srun", "sbatch", "scontrol", "pbsdsh", "qsub", "module");
    const char *code = shell_code_of(job);

    for (const char *line; (line = text_take_word(arena, &code, "\n"));) {
        struct texts commands = text_words(arena, text_until(arena, line, "#"), ";&|(`");

        FOR_EACH (command, commands)
            if (texts_have(programs, program_of(arena, *command)))
                return program_of(arena, *command);
    }
    return NULL;
}

static const char *lines_for_image(const struct seat_setup *job, const char *software)
{
    const char *program = host_program(job);

    if (!program)
        return text_format(job->arena, "berth_run=%s/run\n", software);
    return text_format(job->arena,
                       "export PATH=%s/bin:\"$PATH\"\n"
                       "echo 'berth: it calls %s, so only its programs run in the image' >&2\n",
                       software, program);
}

static const char *lines_for_build(const struct seat_setup *job, const char *seat)
{
    struct arena *arena = job->arena;
    const char *path = job->spec->needs.environment.path;
    const char *software = text_quote(arena, path_join(arena, job->folder, BUILD_LINK "/software"));
    bool is_apart = text_after(path, ENVIRONMENT_FOLDER);
    const char *project = is_apart ? text_or(job->spec->start, ".") : path_parent(arena, path);

    return text_format(
        arena, "export BERTH_PROJECT_DIR=%s\n. %s/activate.sh\n%s",
        text_quote(arena, text_format(arena, "%s/work/%s", seat, project)), software,
        environment_kind_of(path) == ENVIRONMENT_IMAGE ? lines_for_image(job, software) : "");
}

static bool has_python_project(struct manifest files)
{
    FOR_EACH (file, files)
        if (texts_have(TEXTS("pyproject.toml", "setup.py"), path_base(file->path)))
            return true;
    return false;
}

int environment_add_lines(const struct seat_setup *job, const char *seat, const char **lines,
                          struct error *err)
{
    struct arena *arena = job->arena;
    const char *prepared = agent_path(arena, job->agent, PREPARED_FILE),
               *hook = path_join(arena, job->folder, "python");

    if (job->spec->needs.environment.path) {
        *lines = text_format(arena, "%s%s", lines_for_build(job, seat), *lines);
        return 0;
    }
    if (job->spec->needs.prepare && has_python_project(job->plan.merged.files)
        && file_write(prepared, bytes_of(""), 0600, err) < 0)
        return -1;
    if (!file_exists(prepared))
        return 0;
    *lines = text_format(arena, "%sexport PYTHONPATH=%s${PYTHONPATH:+:$PYTHONPATH}\n", *lines,
                         text_quote(arena, hook));
    return own_code_write_hook(arena, hook, err);
}
