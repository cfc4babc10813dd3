/* One call from start to end: parse the command line, apply the config to get an sbatch or qsub
 * command, read that command as a request, write the task script, submit it to run in the current
 * folder, and wait for the tasks. */
#include "kaldi/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "berth/wire/clusters.h"
#include "berth/wire/views.h"
#include "kaldi/await.h"
#include "submit/send.h"
#include "submit/workdir.h"

#define EXIT_DIED 255
#define TRIES 4 /* to submit; one, two and three seconds apart */

struct launch {
    struct arena *arena;
    const char *program;
    struct kaldi_call call;
    struct kaldi_submission submission;
    struct kaldi_request asked;
    struct task task;
    struct session session;
    struct draft draft;
};

static enum launcher launcher_of(const char *program)
{
    return text_equal(path_base(program), "slurm.pl")   ? LAUNCHER_SLURM
           : text_equal(path_base(program), "queue.pl") ? LAUNCHER_QUEUE
                                                        : LAUNCHER_BERTH;
}

bool kaldi_is_link(const char *program)
{
    return launcher_of(program) != LAUNCHER_BERTH;
}

static int read_call(struct launch *launch, struct texts words, struct error *err)
{
    struct arena *arena = launch->arena;
    struct kaldi_call *call = &launch->call;
    struct kaldi_config config;
    bool failed = kaldi_call_read(arena, launcher_of(launch->program), words, call, err) < 0
                  || kaldi_config_load(arena, call, &config, err) < 0
                  || kaldi_config_apply(arena, &config, call, &launch->submission, err) < 0;

    FOR_EACH (warning, call->warnings)
        log_line("%s", *warning);
    return failed ? -1 : 0;
}

static const char *array_of(const struct launch *launch)
{
    const struct kaldi_range *range = &launch->call.range;
    struct buf array = { .arena = launch->arena };

    if (kaldi_task_count(&launch->call) == 1)
        return NULL;
    buf_printf(&array, "%" PRId64 "-%" PRId64, range->first, range->last);
    if (launch->asked.max_running)
        buf_printf(&array, "%%%" PRId64, launch->asked.max_running);
    return buf_text(&array);
}

static int draft_call(struct launch *launch, struct error *err)
{
    struct arena *arena = launch->arena;
    const struct header *header = &launch->asked.header;

    if (kaldi_request_read(arena, &launch->submission, &launch->asked, err) < 0)
        return -1;
    FOR_EACH (warning, header->warnings)
        log_line("Warning: %s", *warning);
    launch->task =
        task_write(arena, &launch->call, &launch->asked, process_environment(arena), getpid());
    launch->draft.spec = (struct spec){
        .name = utf8_cut(arena, utf8_printable(arena, text_or(header->name, launch->call.log)),
                         LIMIT_JOB_NAME),
        .project = launch->submission.project,
        .resources = header->resources,
        .clusters = launch->submission.clusters,
        .script = bytes_of(launch->task.script),
        .script_path = "kaldi.sh",
        .needs.site = header->site,
        .tasks.array = array_of(launch),
        .script_options = { .output = replace_all(arena, launch->task.files.queue_log, "%", "%%"),
                            .appends = true,
                            .signal = header->script_options.signal },
    };
    return spec_check(&launch->draft.spec, err);
}

static int pass_extras(struct launch *launch, struct error *err)
{
    struct spec *spec = &launch->draft.spec;
    struct cluster_views clusters;
    struct call get = { .path = "/v1/clusters", .schema = &cluster_view_schema, .list = &clusters };

    if (launch->asked.extras.count == 0)
        return 0;
    if (session_call(&launch->session, &get, err) < 0)
        return -1;
    spec->options.count = 0;
    FOR_EACH (cluster, clusters)
        if (text_equal(cluster->scheduler, "slurm") && texts_have(spec->clusters, cluster->name))
            LIST_ADD(launch->arena, spec->options,
                     text_format(launch->arena, "%s:%s", cluster->name,
                                 texts_join(launch->arena, launch->asked.extras, " ")));
    return 0;
}

static int try_to_submit(struct launch *launch, const char **id, struct error *err)
{
    struct receipt receipt;

    if (workdir_resolve(&launch->session, &(struct job_settings){ .here = true },
                        &launch->draft.spec, err)
            < 0
        || pass_extras(launch, err) < 0
        || send_job(&launch->session, &launch->draft, &receipt, err) < 0)
        return -1;
    *id = receipt.id;
    return 0;
}

/* Tries several times, since a restart of the server should not end a Kaldi recipe. */
static int submit(struct launch *launch, const char **id, struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = NO_DEADLINE, .most_tries = TRIES,
                           .pause_ms = SECOND_MS, .pauses_grow = true };

    while (try_to_submit(launch, id, err) < 0)
        if (kaldi_is_interrupted() || !retry_pause(&retry, err))
            return -1;
    return 0;
}

/* A call that succeeds must print nothing, so remarks go into the queue log instead. */
static void note_submission(const struct launch *launch, const char *id)
{
    struct arena *arena = launch->arena;
    const struct spec *spec = &launch->draft.spec;
    struct texts unused = launch->asked.header.unused;
    struct buf note = { .arena = arena };
    struct error ignored; /* the job exists, whatever happens to the note about it */
    int fd = file_open(arena, launch->task.files.queue_log, O_WRONLY | O_APPEND, 0, &ignored);

    buf_printf(&note, "Submitted Berth job %s (%s) for: %s\n", id,
               resources_describe(arena, &spec->resources), launch->submission.line);
    if (unused.count > 0 && spec->options.count == 0)
        buf_printf(&note, "Not passed on to the cluster: %s\n", texts_join(arena, unused, ", "));
    if (fd >= 0)
        file_write_all(fd, buf_bytes(&note), &ignored);
}

static int run(struct launch *launch, struct error *err)
{
    struct kaldi_wait waiting = { &launch->session, launch->program, &launch->call,
                                  &launch->task.files };

    kaldi_catch_signals();
    if (draft_call(launch, err) < 0 || session_open(launch->arena, &launch->session, err) < 0
        || signer_load(launch->arena, false, &launch->draft.signing.signer, err) < 0
        || task_save(launch->arena, &launch->call, &launch->task, err) < 0
        || submit(launch, &waiting.id, err) < 0)
        return fail_within(err, "error submitting jobs to queue");
    note_submission(launch, waiting.id);
    return kaldi_await(&waiting, err);
}

int kaldi_launch(const char *program, struct texts words)
{
    struct arena arena = { 0 };
    struct launch launch = { &arena, program };
    struct error err;
    int status = read_call(&launch, words, &err) < 0 ? -1 : run(&launch, &err);

    if (status < 0) {
        log_line("%s: %s", program, err.text);
        status = kaldi_is_interrupted()    ? EXIT_INTERRUPTED
                 : err.kind == ERROR_USAGE ? EXIT_DIED
                                           : 1;
    }
    arena_free(&arena);
    return status;
}
