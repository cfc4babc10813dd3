#include <inttypes.h>
#include <string.h>

#include "pbs.h"

/* A TORQUE that was built without NVIDIA's library does not set CUDA_VISIBLE_DEVICES. It only lists
 * the job's GPUs in $PBS_GPUFILE, as "node-gpu2", so this code sets the variable from that file. */
static const char show_own_gpus[] =
    "if [[ ! ${CUDA_VISIBLE_DEVICES+set} && -s $PBS_GPUFILE ]]; then\n"
    "    own=$(sed -n \"s/^$(head -n 1 \"$PBS_NODEFILE\")-gpu//p\" \"$PBS_GPUFILE\")\n"
    "    [[ $own ]] && export CUDA_VISIBLE_DEVICES=${own//$'\\n'/,}\n"
    "fi\n";

/* In a gres such as "shared,feature=k40", a bare word is a property of each node with GPUs, and a
 * KEY=VALUE is a resource of the whole job. Returns the job's resources if OF_JOB is set, and
 * otherwise the nodes' properties. */
static struct texts gres_words(struct arena *arena, const struct batch *batch, bool of_job)
{
    struct texts words = text_words(arena,
                                    batch->shape->gpus ? text_or(batch->offer->gres, "") : "", ","),
                 chosen = { 0 };

    FOR_EACH (word, words)
        if ((strchr(*word, '=') != NULL) == of_job)
            LIST_ADD(arena, chosen, *word);
    return chosen;
}

static void write_shape(struct buf *script, const struct batch *batch)
{
    struct arena *arena = script->arena;
    const struct shape *shape = batch->shape;
    struct texts of_node = gres_words(arena, batch, false), of_job = gres_words(arena, batch, true);
    struct chunks chunks = pbs_chunks(arena, shape);
    struct buf text = { .arena = arena };

    FOR_EACH (chunk, chunks) {
        buf_printf(&text, "%s%" PRId64 ":ppn=%" PRId64, chunk == chunks.items ? "nodes=" : "+",
                   chunk->count, chunk->cpus);
        if (chunk->gpus)
            buf_printf(&text, ":gpus=%" PRId64, chunk->gpus);
        FOR_EACH (word, of_node)
            if (chunk->gpus)
                buf_printf(&text, ":%s", *word);
        buf_printf(&text, "%s", pbs_chunk_items(arena, batch));
    }
    FOR_EACH (word, of_job)
        buf_printf(&text, ",%s", *word);
    pbs_directive(script, "-l %s", buf_text(&text));
    if (shape->mem_per_node_mib) /* TORQUE's mem is for the whole job */
        pbs_directive(script, "-l mem=%s", pbs_size(arena, shape->mem_per_node_mib * shape->nodes));
    if (shape->whole_nodes)
        pbs_directive(script, "-n");
}

/* Writes the user's #PBS resource lines, plus the offer's job-wide -l resources that they lack.
 * Writes nothing and returns false if the lines do not match the placed shape, or give such a
 * resource another value. */
static bool write_own_shape(struct buf *script, const struct batch *batch)
{
    struct arena *arena = script->arena;
    struct texts of_node = gres_words(arena, batch, false), of_job = gres_words(arena, batch, true),
                 lacking = { 0 };

    FOR_EACH (word, of_job) {
        const char *option = text_format(arena, "-l %s", text_until(arena, *word, "="));
        const struct header_line *own = lines_find(&batch->spec->needs.lines, option);

        if (!own)
            LIST_ADD(arena, lacking, *word);
        else if (!text_equal(own->value, strchr(*word, '=') + 1))
            return false;
    }
    if (!pbs_write_own_shape(script, batch,
                             of_node.count > 0 ? texts_join(arena, of_node, ":") : NULL))
        return false;
    FOR_EACH (word, lacking)
        pbs_directive(script, "-l %s", *word);
    return true;
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    pbs_write_opening(script, batch);
    if (!write_own_shape(script, batch))
        write_shape(script, batch);
    pbs_write_closing(script, batch, log);
    if (batch->shape->gpus)
        buf_printf(script, "%s", show_own_gpus);
}

const struct dialect torque_dialect = {
    .scheduler = "torque",
    .job_id = PBS_JOB_ID,
    .restarts = "0",
    .hosts = PBS_HOSTS,
    .write_directives = write_directives,
    .qos_option = "-l qos=", /* Moab's */
    .group_option = "-W group_list=",
    .after_option = "-W depend=afterany:",
    .interactive = "qsub -I",
    .before_script = "-x",
    .login_shell = "",
    .attach = PBS_ATTACH,
};
