#include <inttypes.h>
#include <string.h>

#include "pbs.h"

/* A TORQUE that was built without NVIDIA's library only lists the job's GPUs, as "node-gpu2". */
static const char show_own_gpus[] =
    "if [[ ! ${CUDA_VISIBLE_DEVICES+set} && -s $PBS_GPUFILE ]]; then\n"
    "    own=$(sed -n \"s/^$(head -n 1 \"$PBS_NODEFILE\")-gpu//p\" \"$PBS_GPUFILE\")\n"
    "    [[ $own ]] && export CUDA_VISIBLE_DEVICES=${own//$'\\n'/,}\n"
    "fi\n";

/* In a gres such as "shared,feature=k40", a bare word belongs to each node with GPUs, and the rest
 * are resources of the job. */
static const char *node_request(struct arena *arena, const struct shape *shape, const char *gres)
{
    struct texts words = text_words(arena, shape->gpus ? text_or(gres, "") : "", ",");
    struct chunks chunks = pbs_chunks(arena, shape);
    struct buf text = { .arena = arena };

    FOR_EACH (chunk, chunks) {
        buf_printf(&text, "%s%" PRId64 ":ppn=%" PRId64, chunk == chunks.items ? "nodes=" : "+",
                   chunk->count, chunk->cpus);
        if (chunk->gpus)
            buf_printf(&text, ":gpus=%" PRId64, chunk->gpus);
        FOR_EACH (word, words)
            if (chunk->gpus && !strchr(*word, '='))
                buf_printf(&text, ":%s", *word);
    }
    FOR_EACH (word, words)
        if (strchr(*word, '='))
            buf_printf(&text, ",%s", *word);
    return buf_text(&text);
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    const struct shape *shape = batch->shape;

    pbs_write_opening(script, batch);
    pbs_directive(script, "-l %s", node_request(script->arena, shape, batch->offer->gres));
    if (shape->mem_per_node_mib) /* here it is the whole job's */
        pbs_directive(script, "-l mem=%s",
                      pbs_size(script->arena, shape->mem_per_node_mib * shape->nodes));
    if (shape->whole_nodes)
        pbs_directive(script, "-n");
    pbs_write_closing(script, batch, log);
    if (shape->gpus)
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
