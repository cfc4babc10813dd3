#include "berth/batch.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "berth/file.h"
#include "dialect.h"
#include "foreign.h"

const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *token)
{
    return path_join(arena, work_dir, text_format(arena, "jobs/%s-%s", job_id, token));
}

const char *batch_gate(struct arena *arena, const char *work_dir, const char *token)
{
    return path_join(arena, work_dir, text_format(arena, "gates/%s", token));
}

const char *batch_script_path(struct arena *arena, const struct spec *spec, const char *folder)
{
    /* A folder of the user's own is not ours to write in. */
    return spec->chdir ? path_join(arena, folder, "script")
                       : path_join(arena, ".", spec->script_path);
}

struct texts batch_interpreter(struct arena *arena, const struct spec *spec)
{
    const char *first =
        text_until(arena, arena_copy(arena, spec->script.data, spec->script.size), "\n");
    const char *line =
        text_trim(arena, text_or(spec->manner.shell, text_or(text_after(first, "#!"), "")));
    const char *program = text_until(arena, line, BLANKS);
    const char *argument = text_trim(arena, line + strlen(program));
    struct texts words = { 0 };

    LIST_ADD(arena, words, *program ? program : "/bin/bash");
    if (*argument)
        LIST_ADD(arena, words, argument);
    return words;
}

/* Naming the interpreter works on noexec scratch space too. */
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

/* In printable ASCII: Slurm refuses a CRLF even inside quotes, TORQUE any other byte, and the
 * PBS family might take a line of a quoted argument for a directive. */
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

/* The offer with all that is added for this one job. What comes later wins. */
static struct offer offer_for_job(struct arena *arena, const struct batch *batch,
                                  const struct dialect *dialect)
{
    const struct terms *terms = &batch->shape->terms;
    struct offer offer = *batch->offer;

    offer.account = text_or(terms->account, offer.account);
    offer.options = (struct texts){ 0 };
    if (offer.feature)
        LIST_ADD(arena, offer.options, text_format(arena, "--constraint=%s", offer.feature));
    if (terms->qos && dialect->qos_option)
        LIST_ADD(arena, offer.options, text_format(arena, "%s%s", dialect->qos_option, terms->qos));
    if (terms->group_list && dialect->group_option)
        LIST_ADD(arena, offer.options,
                 text_format(arena, "%s%s", dialect->group_option, terms->group_list));
    texts_add_all(arena, &offer.options, batch->offer->options);
    FOR_EACH (option, batch->spec->options)
        if (strcasecmp(text_until(arena, *option, ":"), batch->cluster) == 0)
            LIST_ADD(arena, offer.options, strchr(*option, ':') + 1);
    return offer;
}

static void write_settings(struct buf *script, const struct batch *batch,
                           const struct dialect *dialect, const char *folder)
{
    struct arena *arena = script->arena;
    const struct spec *spec = batch->spec;
    struct texts variables =
        quoted(arena, TEXTS(text_format(arena, "BERTH_JOB_ID=%s", batch->job_id),
                            text_format(arena, "BERTH_CLUSTER=%s", batch->cluster)));

    buf_printf(script, "\nfolder=%s\n", batch_quote(arena, folder));
    buf_printf(script, "gate=%s\n",
               batch_quote(arena, batch_gate(arena, batch->work_dir, batch->token)));
    buf_printf(script, "submission=%s:%s\n", dialect->job_id, batch->nonce);
    buf_printf(script, "restarts=%s\n", dialect->restarts);
    buf_printf(script, "heartbeat=%" PRId64 "\n", batch->heartbeat_s);
    foreign_write_streams(script, batch);
    foreign_add_variables(script, batch, dialect, &variables);
    texts_add_all(arena, &variables, quoted(arena, spec->variables));
    buf_printf(script, "variables=(%s)\n", texts_join(arena, variables, " "));
    buf_printf(script, "command=(%s)\n",
               texts_join(arena, quoted(arena, command_of(arena, spec, folder)), " "));
}

int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err)
{
    const struct dialect *dialect =
        dialect_of(batch->offer->prepare == PREPARES_ON_LOGIN ? "local" : batch->scheduler);
    struct buf buf = { .arena = arena };

    if (!dialect)
        return fail(err, ERROR_REFUSED, "this version of Berth cannot write a batch script for %s",
                    batch->scheduler);
    const char *folder = batch_folder(arena, batch->work_dir, batch->job_id, batch->token);
    struct offer offer = offer_for_job(arena, batch, dialect);
    struct batch whole = *batch;

    whole.offer = &offer;
    buf_printf(&buf, "#!/bin/bash\n");
    if (dialect->write_directives)
        dialect->write_directives(&buf, &whole, path_join(arena, folder, "log"));
    write_settings(&buf, &whole, dialect, folder);
    buf_printf(&buf, "source \"$folder/wrapper.sh\"\n");
    *script = buf_text(&buf);
    return 0;
}
