#include "berth/batch.h"

#include <inttypes.h>
#include <string.h>

#include "berth/file.h"
#include "dialect.h"

const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *token)
{
    return path_join(arena, work_dir, text_format(arena, "jobs/%s-%s", job_id, token));
}

const char *batch_gate(struct arena *arena, const char *work_dir, const char *token)
{
    return path_join(arena, work_dir, text_format(arena, "gates/%s", token));
}

/* Reads "#!" as the kernel does. Naming the interpreter works on noexec scratch space too. */
static struct texts interpreter_of(struct arena *arena, struct bytes script)
{
    const char *first = text_until(arena, arena_copy(arena, script.data, script.size), "\n");
    const char *line = text_trim(arena, text_or(text_after(first, "#!"), ""));
    const char *program = text_until(arena, line, BLANKS);
    const char *argument = text_trim(arena, line + strlen(program));
    struct texts words = { 0 };

    LIST_ADD(arena, words, *program ? program : "/bin/bash");
    if (*argument)
        LIST_ADD(arena, words, argument);
    return words;
}

static struct texts command_of(struct arena *arena, const struct spec *spec)
{
    struct texts command = { 0 };

    if (spec->script.data) {
        command = interpreter_of(arena, spec->script);
        LIST_ADD(arena, command, path_join(arena, ".", spec->script_path));
    }
    texts_add_all(arena, &command, spec->argv);
    return command;
}

static void write_array(struct buf *script, const char *name, struct texts words)
{
    buf_printf(script, "%s=(", name);
    FOR_EACH (word, words) {
        /* Slurm refuses a script with a CRLF in it, even inside quotes. */
        struct texts parts = text_split(script->arena, *word, '\r');

        FOR_EACH (part, parts)
            *part = text_quote(script->arena, *part);
        buf_printf(script, "%s%s", word == words.items ? "" : " ",
                   texts_join(script->arena, parts, "$'\\r'"));
    }
    buf_printf(script, ")\n");
}

static void write_script(struct buf *script, const struct batch *batch,
                         const struct dialect *dialect)
{
    struct arena *arena = script->arena;
    const char *folder = batch_folder(arena, batch->work_dir, batch->job_id, batch->token);
    struct texts variables = { 0 };

    LIST_ADD(arena, variables, text_format(arena, "BERTH_JOB_ID=%s", batch->job_id));
    LIST_ADD(arena, variables, text_format(arena, "BERTH_CLUSTER=%s", batch->cluster));
    texts_add_all(arena, &variables, batch->spec->variables);

    buf_printf(script, "#!/bin/bash\n");
    if (dialect->write_directives)
        dialect->write_directives(script, batch, path_join(arena, folder, "log"));
    buf_printf(script, "\nfolder=%s\n", text_quote(arena, folder));
    buf_printf(script, "gate=%s\n",
               text_quote(arena, batch_gate(arena, batch->work_dir, batch->token)));
    buf_printf(script, "submission=%s:%s\n", dialect->job_id, batch->nonce);
    buf_printf(script, "restarts=%s\n", dialect->restarts);
    buf_printf(script, "heartbeat=%" PRId64 "\n", batch->heartbeat_s);
    write_array(script, "variables", variables);
    write_array(script, "command", command_of(arena, batch->spec));
    buf_printf(script, "source \"$folder/wrapper.sh\"\n");
}

int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err)
{
    const struct dialect *dialect = dialect_of(batch->scheduler);
    struct buf buf = { .arena = arena };

    if (!dialect)
        return fail(err, ERROR_REFUSED, "this version of Berth cannot write a batch script for %s",
                    batch->scheduler);
    write_script(&buf, batch, dialect);
    *script = buf_text(&buf);
    return 0;
}
