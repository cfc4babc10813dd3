#include <inttypes.h>

#include "pbs.h"

static const char *selection(struct arena *arena, const struct chunk *chunk,
                             const struct batch *batch)
{
    struct buf text = { .arena = arena };

    buf_printf(&text, "%" PRId64 ":ncpus=%" PRId64, chunk->count, chunk->cpus);
    if (chunk->tasks)
        buf_printf(&text, ":mpiprocs=%" PRId64, chunk->tasks);
    if (chunk->gpus)
        buf_printf(&text, ":ngpus=%" PRId64, chunk->gpus);
    if (batch->shape->mem_per_node_mib)
        buf_printf(&text, ":mem=%s", pbs_size(arena, batch->shape->mem_per_node_mib));
    if (chunk->gpus && batch->offer->gres)
        buf_printf(&text, ":%s", batch->offer->gres);
    buf_printf(&text, "%s", pbs_chunk_items(arena, batch));
    return buf_text(&text);
}

static void write_shape(struct buf *script, const struct batch *batch)
{
    struct arena *arena = script->arena;
    struct chunks chunks = pbs_chunks(arena, batch->shape);
    struct texts select = { 0 }, place = { 0 };

    FOR_EACH (chunk, chunks)
        LIST_ADD(arena, select, selection(arena, chunk, batch));
    if (batch->shape->nodes > 1) /* else several chunks may share a node */
        LIST_ADD(arena, place, "scatter");
    if (batch->shape->whole_nodes)
        LIST_ADD(arena, place, "exclhost");

    pbs_directive(script, "-l select=%s", texts_join(arena, select, "+"));
    if (place.count > 0)
        pbs_directive(script, "-l place=%s", texts_join(arena, place, ":"));
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    pbs_write_opening(script, batch);
    if (!pbs_write_own_shape(script, batch, batch->shape->gpus ? batch->offer->gres : NULL))
        write_shape(script, batch);
    pbs_write_closing(script, batch, log);

    /* PBS Pro signals children before their parents, so a script can catch the signal and exit
     * before the wrapper has received its own. The wrapper waits `linger` seconds for that
     * signal. */
    buf_printf(script, "linger=1\n");
}

const struct dialect pbspro_dialect = {
    .scheduler = "pbspro",
    .job_id = PBS_JOB_ID,
    .restarts = "0",
    .hosts = PBS_HOSTS,
    .write_directives = write_directives,
    .group_option = "-W group_list=",
    .after_option = "-W depend=afterany:",
    .interactive = "qsub -I",
    .before_script = "-- /bin/bash",
    .login_shell = "",
    .attach = PBS_ATTACH,
};
