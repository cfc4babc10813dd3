/* A batch script has four parts: the scheduler's directives, which its dialect writes (dialect.h);
 * the attempt's settings, as shell variables; the job's settings, with its environment and command;
 * and a line that sources the wrapper. The script of a pooled attempt lacks the job's settings,
 * since its tasks are chosen later. batch_render_task() writes the settings of each task. */
#include "berth/batch/render.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/wire/protocol.h"
#include "dialect.h"
#include "script_env.h"
#include "variables.h"

#define NAME_IN_TAG 40 /* bytes */

const char *batch_tag(struct arena *arena, const char *attempt_id, const char *name)
{
    struct buf tag = { .arena = arena };

    buf_printf(&tag, "%s%s", attempt_id, name ? "-" : "");
    for (size_t i = 0; name && name[i] && i < NAME_IN_TAG; i++)
        buf_add(&tag, strchr(LETTERS DIGITS "._-", name[i]) ? &name[i] : "_", 1);
    return buf_text(&tag);
}

const char *batch_attempt_id(struct arena *arena, const char *scheduler_name)
{
    for (const char *rest = scheduler_name; (rest = strstr(rest, BATCH_NAME_PREFIX));) {
        rest += strlen(BATCH_NAME_PREFIX);
        if (strspn(rest, DIGITS "abcdef") == ATTEMPT_ID_LENGTH)
            return arena_copy(arena, rest, ATTEMPT_ID_LENGTH);
    }
    return NULL;
}

const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *attempt_id)
{
    return path_join(arena, work_dir, text_format(arena, "jobs/%s-%s", job_id, attempt_id));
}

const char *batch_gate(struct arena *arena, const char *work_dir, const char *attempt_id)
{
    return path_join(arena, work_dir, text_format(arena, "gates/%s", attempt_id));
}

const char *batch_seat(struct arena *arena, const char *folder, int64_t seat)
{
    return seat ? text_format(arena, "%s/seat.%" PRId64, folder, seat) : folder;
}

const char *batch_script_path(struct arena *arena, const struct spec *spec, const char *folder)
{
    /* A folder that the user named with --chdir is not Berth's to write in. */
    if (spec->chdir)
        return path_join(arena, folder, "script");
    return *batch_enter(arena, spec) ? text_format(arena, "%s/work/%s", folder, spec->script_path)
                                     : path_join(arena, ".", spec_script_from_start(arena, spec));
}

/* A script that is started as a login shell would read the login files a second time, and those
 * would put the site's PATH in place of its environment's. So "-l" is taken out of OPTION. */
static const char *without_login(struct arena *arena, const char *program, const char *option)
{
    bool is_shell = texts_have(TEXTS("bash", "sh", "zsh", "ksh"), path_base(program));

    if (!is_shell || *option != '-' || (option[1] == '-' && !text_equal(option, "--login")))
        return option;
    const char *rest = texts_join(arena, text_split(arena, option, 'l'), "");

    return option[1] == '-' || text_equal(rest, "-") ? "" : rest;
}

struct texts batch_interpreter(struct arena *arena, const struct spec *spec)
{
    const char *first =
        text_until(arena, arena_copy(arena, spec->script.data, spec->script.size), "\n");
    const char *line =
        text_trim(arena, text_or(spec->script_options.shell, text_or(text_after(first, "#!"), "")));
    const char *program = text_until(arena, line, BLANKS);
    const char *argument = text_trim(arena, line + strlen(program));
    struct texts words = { 0 };

    if (spec->needs.environment.path)
        argument = without_login(arena, program, argument);
    LIST_ADD(arena, words, *program ? program : "/bin/bash");
    if (*argument)
        LIST_ADD(arena, words, argument);
    return words;
}

/* The script is passed to its interpreter, and not executed, so that it runs on a noexec file
 * system too. */
static struct texts command_of(struct arena *arena, const struct spec *spec, const char *folder)
{
    struct texts command = { 0 };

    if (spec->script.data) {
        command = batch_interpreter(arena, spec);
        LIST_ADD(arena, command, batch_script_path(arena, spec, folder));
    }
    texts_add_all(arena, &command, spec->argv);
    return command;
}

/* The word is printable ASCII on one line. Slurm refuses a CRLF even inside quotes, TORQUE refuses
 * any byte that is not printable, and PBS might take a line of a quoted argument for a
 * directive. */
const char *batch_quote(struct arena *arena, const char *text)
{
    struct buf word = { .arena = arena };
    bool is_plain = true;

    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        is_plain &= *c >= ' ' && *c <= '~';
        buf_printf(&word, *c >= ' ' && *c <= '~' && !strchr("\\'", *c) ? "%c" : "\\x%02x", *c);
    }
    return is_plain ? text_quote(arena, text) : text_format(arena, "$'%s'", buf_text(&word));
}

static struct texts quoted(struct arena *arena, struct texts texts)
{
    struct texts words = { 0 };

    FOR_EACH (text, texts)
        LIST_ADD(arena, words, batch_quote(arena, *text));
    return words;
}

bool batch_takes_qos(const char *scheduler)
{
    return dialect_of(scheduler) && dialect_of(scheduler)->qos_option;
}

bool batch_takes_group(const char *scheduler)
{
    return dialect_of(scheduler) && dialect_of(scheduler)->group_option;
}

/* A copy of the offer with this job's account, QoS and Unix group in it. */
static struct offer offer_for_job(struct arena *arena, const struct batch *batch,
                                  const struct dialect *dialect)
{
    const struct site_options *site_options = &batch->shape->site_options;
    struct offer offer = *batch->offer;

    offer.account = text_or(site_options->account, offer.account);
    offer.options = (struct texts){ 0 };

    if (site_options->qos && dialect->qos_option)
        LIST_ADD(arena, offer.options,
                 text_format(arena, "%s%s", dialect->qos_option, site_options->qos));
    if (site_options->group_list && dialect->group_option)
        LIST_ADD(arena, offer.options,
                 text_format(arena, "%s%s", dialect->group_option, site_options->group_list));

    texts_add_all(arena, &offer.options, batch->offer->options);

    return offer;
}

bool batch_warning(struct arena *arena, const struct batch *batch, struct warning_signal *warning)
{
    const char *signal = batch->spec->script_options.signal;
    struct error ignored; /* the spec has been checked */

    return signal && parse_warning(arena, signal, warning, &ignored) == 0;
}

/* Whether the warning goes only to the job's steps, as sbatch's --signal does without "B:". Never
 * for USR1 or USR2: a program catches those only as a warning, so Berth sends them to programs
 * outside any step as well. */
static bool is_only_for_steps(const struct spec *spec, const struct warning_signal *warning)
{
    return spec->script_options.signal_is_own && !warning->to_script && !spec->policy.resume
           && !text_after(warning->name, "USR");
}

static void write_warning(struct buf *script, const struct batch *batch)
{
    const struct spec *spec = batch->spec;
    struct warning_signal warning;

    if (batch_warning(script->arena, batch, &warning))
        buf_printf(script,
                   "warning=%s warn_at=%" PRId64 " warn_lead=%" PRId64
                   " spares_script=%d spares_steps=%d"
                   " steps_only=%d resumes=%d\n",
                   warning.name, MAX(0, batch->shape->time_s - warning.lead_s), warning.lead_s,
                   spec->script.data && !warning.to_script, slurm_warns_steps(batch, &warning),
                   is_only_for_steps(spec, &warning), spec->policy.resume > 0);
}

static void write_attempt(struct buf *script, const struct batch *batch,
                          const struct dialect *dialect, const char *folder)
{
    struct arena *arena = script->arena;

    buf_printf(script, "\nfolder=%s\n", batch_quote(arena, folder));
    buf_printf(script, "gate=%s\n",
               batch_quote(arena, batch_gate(arena, batch->work_dir, batch->attempt_id)));
    buf_printf(script, "submission=%s:%s\n", dialect->job_id, batch->nonce);
    buf_printf(script, "restarts=%s\n", dialect->restarts);
    buf_printf(script, "heartbeat=%" PRId64 " node_cpus=%" PRId64 "\n", batch->heartbeat_s,
               DIVIDE_UP(shape_cpus(batch->shape), batch->shape->nodes));
    buf_printf(script, "patience=%d pack=%" PRId64 " interactive=%d\n", GATE_WAIT_S, batch->pack,
               batch->spec->policy.interactive);
    if (batch->shape->gpus > 0)
        buf_printf(script, "node_gpus=%" PRId64 "\n",
                   DIVIDE_UP(batch->shape->gpus, batch->shape->nodes));
    if (batch->shape->gpus > 0 && batch->offer->gpus_per_node && batch->pack > 1)
        buf_printf(script, "export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-$(seq -s, 0 %d)}\n",
                   (int)batch->offer->gpus_per_node - 1); /* to divide among the tasks */
    write_warning(script, batch);
}

static void write_job(struct buf *script, const struct batch *batch, const struct dialect *dialect,
                      const char *folder)
{
    struct arena *arena = script->arena;
    const struct spec *spec = batch->spec;
    struct texts variables =
        quoted(arena, TEXTS(text_format(arena, "BERTH_JOB_ID=%s", batch->job_id),
                            text_format(arena, "BERTH_CLUSTER=%s", batch->cluster)));

    if (batch->series)
        LIST_ADD(arena, variables,
                 text_format(arena, "BERTH_TASK_ID=%" PRId64,
                             series_task_id(batch->series, batch->task_index)));
    if (spec->start)
        buf_printf(script, "start=%s\n", batch_quote(arena, spec->start));
    script_env_write(script, batch);
    variables_add(script, batch, dialect, &variables);
    texts_add_all(arena, &variables, quoted(arena, spec->variables));
    buf_printf(script, "variables=(%s)\n", texts_join(arena, variables, " "));
    buf_printf(script, "command=(%s)\n",
               texts_join(arena, quoted(arena, command_of(arena, spec, folder)), " "));
}

static const struct dialect *dialect_for(const struct batch *batch)
{
    return dialect_of(batch->offer->prepare == PREPARES_ON_LOGIN ? "local" : batch->scheduler);
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    const struct dialect *dialect = dialect_for(batch);
    struct offer offer = offer_for_job(script->arena, batch, dialect);
    struct batch whole = *batch;

    whole.offer = &offer;
    if (dialect->write_directives)
        dialect->write_directives(script, &whole, log);
}

int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err)
{
    const struct dialect *dialect = dialect_for(batch);
    struct buf buf = { .arena = arena };

    if (!dialect)
        return fail(err, ERROR_REFUSED, "this version of Berth cannot write a batch script for %s",
                    batch->scheduler);
    const char *folder = batch_folder(arena, batch->work_dir, batch->job_id, batch->attempt_id);

    buf_printf(&buf, "#!/bin/bash\n");
    write_directives(&buf, batch, path_join(arena, folder, "log"));
    write_attempt(&buf, batch, dialect, folder);
    if (!batch->pack)
        write_job(&buf, batch, dialect, folder);
    buf_printf(&buf, "source \"$folder/wrapper.sh\"\n");
    *script = buf_text(&buf);
    return 0;
}

const char *batch_render_task(struct arena *arena, const struct batch *batch, const char *folder)
{
    struct buf buf = { .arena = arena };

    write_job(&buf, batch, dialect_for(batch), folder);
    return buf_text(&buf);
}

const char *batch_render_program(struct arena *arena, const struct batch *batch, const char *log,
                                 struct texts argv)
{
    struct buf buf = { .arena = arena };

    buf_printf(&buf, "#!/bin/bash\n");
    write_directives(&buf, batch, log);
    buf_printf(&buf, "exec %s \"%s\"\n", texts_join(arena, quoted(arena, argv), " "),
               dialect_for(batch)->job_id);
    return buf_text(&buf);
}

int batch_render_service(struct arena *arena, const struct batch *batch, const char *after,
                         const char *log, struct texts argv, const char **script, struct error *err)
{
    const struct dialect *dialect = dialect_for(batch);
    struct offer offer = *batch->offer;
    struct batch whole = *batch;

    if (!dialect || !dialect->after_option)
        return fail(err, ERROR_REFUSED, "the scheduler `%s` cannot run a job that renews itself",
                    batch->scheduler);
    offer.options = (struct texts){ 0 };
    texts_add_all(arena, &offer.options, batch->offer->options);
    if (after)
        LIST_ADD(arena, offer.options, text_format(arena, "%s%s", dialect->after_option, after));
    whole.offer = &offer;
    *script = batch_render_program(arena, &whole, log, argv);
    return 0;
}

bool batch_opens_shells(const char *scheduler)
{
    return dialect_of(scheduler) && dialect_of(scheduler)->interactive;
}

/* The command's options are the batch script's directives. A plain login shell is not one of
 * Berth's jobs, so the directive with Berth's job name is left out. */
const char *batch_shell_command(struct arena *arena, const struct batch *batch, const char *script)
{
    const struct dialect *dialect = dialect_of(batch->scheduler);
    struct buf directives = { .arena = arena }, command = { .arena = arena };

    write_directives(&directives, batch, "log");
    struct texts lines = text_words(arena, buf_text(&directives), "\n");

    buf_printf(&command, "%s", dialect->interactive);
    FOR_EACH (line, lines) {
        struct texts words = text_words(arena, *line, " \"'");

        if (**line == '#' && (script || !strstr(*line, batch->attempt_id)))
            for (size_t i = 1; i < words.count; i++)
                buf_printf(&command, " %s", text_quote(arena, words.items[i]));
    }
    if (script)
        buf_printf(&command, " %s %s", dialect->before_script, text_quote(arena, script));
    else
        buf_printf(&command, " %s", dialect->login_shell);
    return text_trim(arena, buf_text(&command));
}

const char *batch_attach_command(struct arena *arena, const char *scheduler, const char *id,
                                 const char *node, const char *work, const char *shell)
{
    const struct dialect *dialect = dialect_of(scheduler);
    struct texts parts = text_words(arena, dialect ? dialect->attach : "", "{}");

    FOR_EACH (part, parts)
        *part = text_equal(*part, "id")      ? id
                : text_equal(*part, "node")  ? node
                : text_equal(*part, "work")  ? work
                : text_equal(*part, "shell") ? shell
                                             : *part;
    return dialect ? texts_join(arena, parts, "") : NULL;
}
