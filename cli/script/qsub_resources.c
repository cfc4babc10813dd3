#include "script/qsub_resources.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "script/qsub_values.h"
#include "script/values.h"

#define AT(member) offsetof(struct chunk, member)

struct chunk_resource {
    const char *name;
    parse_fn *parse;
    size_t offset;
};

/* The resources that a chunk can state, in nodes= and in select=. Each table ends in an empty
 * row. */
static const struct chunk_resource node_resources[] = {
    { "ppn", parse_positive, AT(cpus) },
    { "gpus", parse_positive, AT(gpus) },
    { 0 },
};
static const struct chunk_resource select_resources[] = {
    { "ncpus", parse_count, AT(cpus) },
    { "mpiprocs", parse_count, AT(tasks) },
    { "ngpus", parse_count, AT(gpus) },
    { "gpus", parse_count, AT(gpus) },
    { "naccelerators", parse_count, AT(gpus) },
    { "mem", parse_qsub_size, AT(mem_mib) },
    { 0 },
};

static bool mentions(const char *name, struct texts parts)
{
    FOR_EACH (part, parts)
        if (strstr(name, *part))
            return true;
    return false;
}

static int read_gpu_memory(struct arena *arena, const char *value, struct gpu_request *gpus,
                           struct error *err)
{
    int64_t mib;

    if (text_made_of(value, DIGITS) && strlen(value) <= 3) /* too small for bytes, so it is GB */
        return parse_count(arena, value, &gpus->memory_gb, err);
    if (parse_qsub_size(arena, value, &mib, err) < 0)
        return -1;
    gpus->memory_gb = DIVIDE_UP(mib, KIB);
    return 0;
}

/* The kind of header line for a resource that Berth does not read. A job can run on another cluster
 * without the limits that are listed here. It can also run there without its request for scratch
 * space, since Berth gives it a folder. */
static enum line_kind kind_of_resource(const char *name)
{
    if (texts_have(
            TEXTS("vmem", "pvmem", "cput", "pcput", "file", "nice", "software", "ompthreads"),
            name))
        return LINE_HARMLESS;
    return text_equal(name, "jobfs") || text_after(name, "scratch_") ? LINE_HOME : LINE_OWN;
}

int read_site_resource(struct arena *arena, const char *option, const char *value,
                       struct qsub_job *job, struct error *err)
{
    struct request *request = &job->request;
    const char *name = text_or(text_after(option, "-l "), option + 1),
               *lower = text_lower(arena, value);
    const char *feature = texts_have(TEXTS("true", "t", "y", "1"), lower) ? name : value;
    bool is_about_gpus = mentions(name, TEXTS("gpu", "accelerator", "vram"));
    bool names_location = texts_have(TEXTS("host", "vnode"), name) || strchr(value, '/');
    struct header_line line = { LINE_GPUS, option, value };
    int result = 0;

    if (is_about_gpus && mentions(name, TEXTS("mem", "ram"))) {
        result = read_gpu_memory(arena, value, &request->gpus, err);
    } else if (!names_location && gpu_identify(arena, text_until(arena, feature, "|,")).model) {
        LIST_ADD(arena, job->features, feature);
    } else if (is_about_gpus && mentions(name, TEXTS("type", "model", "name"))) {
        if (!texts_have(TEXTS("any", "none"), lower))
            result = parse_name(arena, value, &request->gpus.type, err);
    } else {
        line.kind = kind_of_resource(name);
    }
    if (texts_have(TEXTS("gpu", "ngpu"), name) && line.kind != LINE_GPUS)
        request_warn(arena, request,
                     job->is_pro ? "this asks for no GPU; write ngpus="
                                 : "this asks for no GPU; write gpus=");
    if (line.kind != LINE_GPUS || !line_is_in_chunk(&line))
        request_add_line(arena, request, line, false);
    return result;
}

static int read_chunk_resource(struct arena *arena, const struct chunk_resource *resources,
                               const char *name, const char *value, struct chunk *chunk,
                               struct qsub_job *job, struct error *err)
{
    for (const struct chunk_resource *resource = resources; resource->name; resource++)
        if (text_equal(resource->name, name))
            return resource->parse(arena, value, (char *)chunk + resource->offset, err);
    if (resources == node_resources && !text_equal(name, "mics"))
        return fail(err, ERROR_INVALID,
                    "a node takes only ppn= and gpus=; other resources follow a comma");
    if (texts_have(TEXTS("walltime", "place", "select", "cput"), name))
        return fail(err, ERROR_INVALID,
                    "it is for the whole job; put a comma before it, not a colon");
    return read_site_resource(arena, text_format(arena, ":%s", name), value, job, err);
}

/* Reads a word of nodes= that has no value: a node's name, a node's property, or the mode of the
 * node's GPUs. */
static int read_property(struct arena *arena, const char *word, struct qsub_job *job,
                         struct error *err)
{
    struct texts modes = TEXTS("default", "shared", "exclusive", "exclusive_process",
                               "exclusive_thread", "reseterr");

    if (!text_made_of(word, LETTERS DIGITS "._-|!"))
        return fail(err, ERROR_INVALID, "'%s' is not a number, a host or a node's property", word);
    if (texts_have(modes, text_lower(arena, word)))
        request_add_line(arena, &job->request,
                         (struct header_line){ LINE_HARMLESS, text_format(arena, ":%s", word) },
                         false);
    else
        LIST_ADD(arena, job->features, word);
    return 0;
}

/* "[COUNT:]NAME=VALUE:..." */
static int read_chunk(struct arena *arena, const char *text, const struct chunk_resource *resources,
                      struct chunk *chunk, struct qsub_job *job, struct error *err)
{
    struct texts parts = text_split(arena, text, ':'), seen = { 0 };

    FOR_EACH (part, parts) {
        const char *name = text_lower(arena, text_until(arena, *part, "="));
        const char *value = text_after(*part + strlen(name), "=");
        int status;

        if (value && texts_have(seen, name))
            return fail(err, ERROR_INVALID, "%s is given twice", name);
        LIST_ADD(arena, seen, name);
        if (value && read_chunk_resource(arena, resources, name, value, chunk, job, err) < 0)
            return fail_within(err, "%s", name);
        if (value)
            continue;
        if (part == parts.items && (resources != node_resources || text_made_of(name, DIGITS "-")))
            status = parse_positive(arena, *part, &chunk->count, err);
        else if (resources == node_resources)
            status = read_property(arena, *part, job, err);
        else
            status = fail(err, ERROR_INVALID, "'%s' is not of the form name=value", *part);
        if (status < 0)
            return -1;
    }
    return 0;
}

/* A chunk has one CPU and one task unless it says otherwise. But if the job has only one chunk and
 * that chunk states no CPUs, the CPUs stay unstated, since the offer knows how many CPUs go with a
 * GPU. */
static int read_chunks(struct arena *arena, const char *text,
                       const struct chunk_resource *resources, struct qsub_job *job,
                       struct error *err)
{
    struct texts texts = text_split(arena, text, '+');
    struct chunk *sum = &job->sum;

    FOR_EACH (one, texts) {
        struct chunk chunk = { .count = 1 };

        if (read_chunk(arena, *one, resources, &chunk, job, err) < 0)
            return -1;
        if ((sum->count += chunk.count) > LIMIT_COUNT)
            return fail(err, ERROR_INVALID, "that is more nodes than any cluster has");
        sum->tasks += chunk.count * MAX(chunk.tasks, 1);
        sum->cpus += chunk.count * MAX(chunk.cpus, texts.count > 1 || chunk.count > 1);
        sum->gpus += chunk.count * chunk.gpus;
        sum->mem_mib += chunk.count * chunk.mem_mib;
        job->states_tasks |= chunk.tasks > 0;
    }
    return 0;
}

int parse_nodes(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct qsub_job *job = out;

    job->place = PLACE_SCATTER;
    job->request.exclusive |= strstr(text, "#excl") != NULL;
    if (read_chunks(arena, text_until(arena, text, "#"), node_resources, job, err) < 0)
        return -1;
    job->sum.tasks = job->sum.cpus;
    job->states_tasks = job->is_pro; /* PBS Pro takes ppn as both ncpus and mpiprocs */
    return 0;
}

int parse_select(struct arena *arena, const char *text, void *out, struct error *err)
{
    ((struct request *)out)->is_bare_select =
        !strstr(text_lower(arena, text), "ncpus=") && !strstr(text_lower(arena, text), "mem=");
    return read_chunks(arena, text, select_resources, out, err);
}

int parse_place(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts words = text_split(arena, text_lower(arena, text), ':');
    struct qsub_job *job = out;

    FOR_EACH (word, words) {
        if (text_equal(*word, "pack"))
            job->place = PLACE_PACK;
        else if (texts_have(TEXTS("scatter", "vscatter"), *word))
            job->place = PLACE_SCATTER;
        else if (texts_have(TEXTS("excl", "exclhost"), *word))
            job->request.exclusive = true;
        else if (!texts_have(TEXTS("free", "shared"), *word) && !text_after(*word, "group="))
            return fail(err, ERROR_INVALID,
                        "'%s' is not free, pack, scatter, excl, shared or group=NAME", *word);
    }
    return 0;
}

/* In Moab, "a:b" asks for both features, and "a|b" for either. */
int parse_feature(struct arena *arena, const char *text, void *out, struct error *err)
{
    texts_add_all(arena, &((struct qsub_job *)out)->features, text_words(arena, text, ":"));
    return 0;
}

/* Reads "gpus:2", the form in which TORQUE stores a gpus= that is outside nodes=. */
int parse_moab_gres(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *name = text_until(arena, text, ":+");
    struct qsub_job *job = out;

    bool is_gpu = texts_have(TEXTS("gpu", "gpus"), text_lower(arena, name));

    request_add_line(arena, &job->request,
                     (struct header_line){ is_gpu ? LINE_GPUS : LINE_OWN, "-l gres", text }, false);
    return is_gpu ? parse_count(arena, text[strlen(name)] ? text + strlen(name) + 1 : "1",
                                &job->job_wide.gpus, err)
                  : 0;
}

/* For -n, which has no value, and for Moab's naccesspolicy. */
int parse_node_access(struct arena *arena, const char *text, void *out, struct error *err)
{
    ((struct request *)out)->exclusive |=
        texts_have(TEXTS("", "singlejob", "singletask"), text_lower(arena, text));
    return 0;
}

int parse_job_memory(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    if (parse_qsub_size(arena, text, &request->mem, err) < 0)
        return -1;
    if (request->mem == 1 && text_made_of(text, DIGITS))
        request_warn(arena, request, "a size without a unit is in bytes");
    return 0;
}

/* A total that divides evenly among the nodes is stated per node, so that it grows with --nodes. */
static void divide_among_nodes(int64_t total, int64_t nodes, int64_t *per_node, int64_t *in_all)
{
    if (nodes > 0 && total % nodes == 0)
        *per_node = total / nodes;
    else
        *in_all = total;
}

static int64_t count_nodes(const struct qsub_job *job)
{
    if (job->procs)
        return 0;
    if (job->sum.count <= 1 || job->place == PLACE_PACK)
        return 1;
    return job->place == PLACE_SCATTER ? job->sum.count : 0; /* chunks may share a node */
}

void qsub_total_chunks(struct arena *arena, struct qsub_job *job)
{
    struct request *request = &job->request;
    const struct chunk *sum = &job->sum, *job_wide = &job->job_wide;
    int64_t nodes = count_nodes(job), cpus = MAX(sum->cpus + job->procs, job_wide->cpus);
    int64_t tasks = job->states_tasks || !nodes ? sum->tasks : job_wide->tasks;

    request->nodes = nodes;
    request->task_per_cpu = !job->is_pro;
    divide_among_nodes(job->procs ? cpus : tasks, nodes, &request->tasks_per_node, &request->tasks);
    divide_among_nodes(cpus, nodes, &request->cpus_per_node, &request->cpus);
    if (sum->gpus || job->is_pro)
        divide_among_nodes(sum->gpus ? sum->gpus : job_wide->gpus, nodes, &request->gres.count,
                           &request->gpus.count);
    else
        request->gres.count = job_wide->gpus;
    if (sum->mem_mib)
        divide_among_nodes(sum->mem_mib, nodes, &request->mem_per_node, &request->mem);
    request->constraint = texts_join(arena, job->features, "&");
}
