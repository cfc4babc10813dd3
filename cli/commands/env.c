/* env ls, build, log and rm. */
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/wire/environments.h"
#include "commands/commands.h"
#include "output/table.h"
#include "submit/environment.h"
#include "submit/everywhere.h"

static const char *id_of(struct arena *arena, const struct build_view *build)
{
    return utf8_cut(arena, text_or(build->digest, ""), ENVIRONMENT_ID_LENGTH);
}

static int fetch_builds(struct session *session, struct build_views *builds, json_t **json,
                        struct error *err)
{
    struct call get = { .path = "/v1/environments", .schema = &build_view_schema, .list = builds };
    int result = session_call(session, &get, err);

    *json = get.answer_json;
    return result;
}

static int list(struct invocation *call, struct error *err)
{
    static const struct column columns[] = {
        { "ID" },
        { "FILE", ELASTIC },
        { "CLUSTER", ELASTIC },
        { "PLATFORM", ELASTIC },
        { "STATE" },
        { "SIZE", RIGHT },
        { "TOOK", RIGHT, .spare = true },
        { "USED", .spare = true },
    };
    struct arena *arena = call->arena;
    struct table table = TABLE(arena, columns);
    struct build_views builds;
    struct session session;
    json_t *json;

    if (session_open(arena, &session, err) < 0 || fetch_builds(&session, &builds, &json, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, json);
    FOR_EACH (build, builds) {
        bool is_ready = build->state == BUILD_READY;

        table_add(&table, id_of(arena, build));
        table_add(&table, build->file);
        table_add(&table, build->cluster);
        table_add(&table, build->platform);
        table_add_coloured(&table, build_state_names[build->state],
                           is_ready                       ? GREEN
                           : build->state == BUILD_FAILED ? RED
                                                          : YELLOW);
        table_add(&table, is_ready ? format_bytes(arena, build->bytes) : NULL);
        table_add(&table, is_ready ? format_duration(arena, MAX(1, build->build_s)) : NULL);
        table_add(&table, format_age(arena, build->used_at));
    }
    return table_print(&table, "You have no environment yet. A job with --env FILE builds one.");
}

const struct command env_ls_command = {
    .name = "env ls",
    .summary = "List your built environments on each cluster",
    .example = "berth env ls",
    .has_json = true,
    .run = list,
};

/* Prints the logs that the builds of NAME on CLUSTERS have left, and returns how many builds NAME
 * has there. Only a build that went wrong sends its log. */
static int print_logs(struct session *session, const char *name, struct texts clusters,
                      bool names_folders, struct error *err)
{
    struct build_views builds;
    int count = 0;
    json_t *json;

    if (fetch_builds(session, &builds, &json, err) < 0)
        return -1;
    FOR_EACH (build, builds) {
        if (!build_is_named(build, name)
            || (clusters.count > 0 && !texts_have(clusters, build->cluster)))
            continue;
        count++;
        if (build->log || names_folders)
            log_line("%s on %s: %s; its whole log is %s/log there", build->file, build->cluster,
                     build_state_names[build->state], build->folder);
        fputs(utf8_printable_lines(session->arena, text_or(build->log, "")), stdout);
        fflush(stdout);
    }
    return count;
}

static int show_log(struct invocation *call, struct error *err)
{
    const struct environment_removal *settings = call->settings;
    struct session session;
    int count = session_open(call->arena, &session, err) < 0
                    ? -1
                    : print_logs(&session, call->args.items[0], settings->clusters, true, err);

    return count == 0
               ? fail(err, ERROR_NOT_FOUND, "you have no environment %.200s; see `berth env ls`",
                      call->args.items[0])
               : MIN(count, 0);
}

static const struct flag cluster_flags[] = {
    { "--cluster", "A[,B]", parse_names, offsetof(struct environment_removal, clusters),
      "only on these clusters" },
    { 0 },
};

const struct command env_log_command = {
    .name = "env log",
    .arguments = "ID|FILE",
    .summary = "Show why the build of an environment failed",
    .example = "berth env log environment.yml --cluster yen",
    .min_args = 1,
    .max_args = 1,
    .flags = cluster_flags,
    .settings_size = sizeof(struct environment_removal),
    .run = show_log,
};

/* An agent builds what a job needs. So this drafts a job that does nothing, with the environment
 * that the command's argument names. */
static int draft_empty_job(const struct invocation *call, struct job_settings settings,
                           struct session *session, struct draft *draft, struct error *err)
{
    struct project project;
    struct job_source source = { NULL, "", { 0 }, .project = &project };

    LIST_ADD(call->arena, source.argv, "true");
    settings.spec.name = "env build";
    settings.spec.needs.prepare = true;
    if (parse_environment(call->arena, call->args.items[0], &settings.spec.needs.env, err) < 0)
        return fail(err, ERROR_USAGE, "%s", err->text);
    if (!env_names_a_file(settings.spec.needs.env))
        return fail(err, ERROR_USAGE,
                    "give environment.yml, uv.lock, requirements.txt or an Apptainer image");
    return project_load(call, TEXTS("env"), &project, err) < 0
               ? -1
               : draft_source(call->arena, &settings, &source, session, draft, err);
}

static int build(struct invocation *call, struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct session session;
    struct draft draft;

    if (draft_empty_job(call, *settings, &session, &draft, err) < 0)
        return -1;
    struct texts clusters = draft.spec.clusters;
    int status = prepare_everywhere(&session, &draft, false, err);

    return status > 0
                   && print_logs(&session, draft.spec.needs.environment.digest, clusters, false,
                                 err)
                          < 0
               ? -1
               : status;
}

static const struct flag build_flags[] = {
    { "--cluster", "A[,B]", parse_names, offsetof(struct job_settings, spec.clusters),
      "only on these clusters" },
    { "--secret", "NAME", parse_secret, offsetof(struct job_settings, spec.secrets),
      "a variable from here for the build, such as the token of an index" },
    { 0 },
};

const struct command env_build_command = {
    .name = "env build",
    .arguments = "FILE",
    .summary = "Build an environment on every cluster now",
    .details = "A job with --env FILE does that by itself where it goes. This waits for all\n"
               "builds, prints the log of any that failed, and exits with 0 if none did.",
    .example = "berth env build environment.yml",
    .min_args = 1,
    .max_args = 1,
    .flags = build_flags,
    .settings_size = sizeof(struct job_settings),
    .defaults = &job_defaults,
    .run = build,
};

/* A file that is here stands for its present content, and not for other files of that name. */
static int remove_builds(struct invocation *call, struct error *err)
{
    struct environment_removal *removal = call->settings;
    bool is_here = env_names_a_file(call->args.items[0]) && file_exists(call->args.items[0]);
    struct build_views builds;
    struct session session;
    struct draft draft;

    if (command_arg(call, 0, parse_text, &removal->name, err) < 0
        || (is_here ? draft_empty_job(call, job_defaults, &session, &draft, err)
                    : session_open(call->arena, &session, err))
               < 0)
        return -1;
    removal->name = is_here ? draft.spec.needs.environment.digest : removal->name;
    struct call post = { "POST", "/v1/environments/remove",
                         record_to_json(call->arena, &environment_removal_schema, removal),
                         .schema = &build_view_schema, .list = &builds };

    if (session_call(&session, &post, err) < 0)
        return -1;
    FOR_EACH (build, builds)
        log_line("%s (%s) goes from %s as soon as no job uses it.", build->file,
                 id_of(call->arena, build), build->cluster);
    return 0;
}

const struct command env_rm_command = {
    .name = "env rm",
    .arguments = "ID|FILE",
    .summary = "Remove a built environment from the clusters",
    .details = "Without --cluster it also forgets the versions that were chosen, so the next job\n"
               "gets the newest that its file allows.",
    .example = "berth env rm environment.yml",
    .min_args = 1,
    .max_args = 1,
    .flags = cluster_flags,
    .settings_size = sizeof(struct environment_removal),
    .run = remove_builds,
};
