#include "kaldi/task.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/embedded.h"
#include "berth/base/units.h"
#include "berth/os/file.h"
#include "submit/inherit.h"

#define LONGEST_SUFFIX 5

extern const struct embedded_file kaldi_files[];

/* TEXT without the range's name, and without a dot before it. */
static const char *without_index(struct arena *arena, const struct kaldi_call *call,
                                 const char *text)
{
    const char *name = call->range.name;

    if (!name)
        return text;
    return replace_all(arena, replace_all(arena, text, text_format(arena, ".%s", name), ""), name,
                       "");
}

static struct task_files name_files(struct arena *arena, const struct kaldi_call *call,
                                    int64_t caller)
{
    const char *folder = path_parent(arena, call->log);
    const char *name = without_index(arena, call, path_base(call->log));
    const char *dot = strrchr(name, '.');
    bool has_suffix = dot && text_made_of(dot + 1, LETTERS) && strlen(dot + 1) <= LONGEST_SUFFIX;
    const char *stem = has_suffix ? arena_copy(arena, name, dot - name) : name;

    if (strchr(folder, '/') && texts_have(TEXTS("log", "LOG"), path_base(folder)))
        folder = path_parent(arena, folder);
    folder = path_join(arena, without_index(arena, call, folder), "q");
    return (struct task_files){
        text_format(arena, "%s/%s.sh", folder, stem),
        path_join(arena, folder, *name && !text_equal(dot, ".sh") ? name : "queue.log"),
        text_format(arena, "%s/env.%" PRId64, folder, caller),
    };
}

/* The variables go into a file that lasts as long as the call. Only $PATH goes into the script
 * itself, so that a rerun has it too. */
static void write_variables(struct buf *script, const struct kaldi_request *asked,
                            struct texts environment, struct task *task)
{
    struct arena *arena = script->arena;
    struct buf others = { .arena = arena };

    FOR_EACH (variable, environment) {
        const char *name = text_until(arena, *variable, "=");

        if (variable_may_travel(name) && (asked->exports_all || texts_have(asked->exported, name)))
            buf_printf(text_equal(name, "PATH") ? script : &others, "export %s\n",
                       text_quote(arena, *variable));
    }
    task->variables = buf_text(&others);
    if (others.size > 0)
        buf_printf(script, ". %s || true\n", text_quote(arena, task->files.variables));
    else
        task->files.variables = NULL;
    FOR_EACH (variable, asked->header.variables)
        buf_printf(script, "export %s\n", text_quote(arena, *variable));
}

static void write_settings(struct buf *script, const struct kaldi_call *call)
{
    struct arena *arena = script->arena;
    const char *log = *call->log == '/' ? call->log : text_format(arena, "./%s", call->log);

    buf_printf(script, "berth_log=%s\n", text_quote(arena, log));
    buf_printf(script, "berth_command=%s\n", text_quote(arena, call->command));
    buf_printf(script, "berth_name=%s\n", text_or(call->range.name, ""));
    buf_printf(script, "berth_threads=%" PRId64 "\n", call->threads);

    /* Kaldi's summarize_logs.pl fails on the begin and end times that slurm.pl adds to a log, so
     * those times are written only if Berth was called as slurm.pl. */
    buf_printf(script, "berth_lists_slurm=%d\nberth_lists_times=%d\n",
               call->launcher != LAUNCHER_QUEUE, call->launcher == LAUNCHER_SLURM);
}

struct task task_write(struct arena *arena, const struct kaldi_call *call,
                       const struct kaldi_request *asked, struct texts environment, int64_t caller)
{
    struct task task = { name_files(arena, call, caller) };
    struct buf script = { .arena = arena };

    buf_printf(&script, "#!/bin/bash\n");
    write_variables(&script, asked, environment, &task);
    if (call->range.name) {
        buf_printf(&script, "berth_index=%s\n",
                   kaldi_task_count(call) > 1 ? "${BERTH_TASK_ID:?}"
                                              : format_integer(arena, call->range.first));
        buf_printf(&script, "export %s=$berth_index\n",
                   call->launcher == LAUNCHER_QUEUE ? "SGE_TASK_ID" : "SLURM_ARRAY_TASK_ID");
    }
    buf_printf(&script, ". ./path.sh || true\n\n");
    write_settings(&script, call);
    buf_printf(&script, "\n%s", kaldi_files->text);
    task.script = buf_text(&script);
    return task;
}

static void remove_file(void *path)
{
    unlink(path);
}

int task_save(struct arena *arena, const struct kaldi_call *call, const struct task *task,
              struct error *err)
{
    const struct task_files *files = &task->files;
    const char *first_log = kaldi_log_of(arena, call, format_integer(arena, call->range.first));

    /* Two calls at once may share these names, so each file is replaced in one step. */
    if (folder_make(arena, path_parent(arena, first_log), 0777, err) < 0
        || folder_make(arena, path_parent(arena, files->script), 0777, err) < 0
        || file_replace(arena, files->script, bytes_of(task->script), 0777, err) < 0
        || file_replace(arena, files->queue_log, bytes_of(""), 0666, err) < 0)
        return -1;
    if (!files->variables)
        return 0;
    arena_defer(arena, remove_file, (void *)files->variables);
    return file_write(files->variables, bytes_of(task->variables), 0600, err);
}
