/* The back end for PBS Professional and OpenPBS: what they do not share with TORQUE. */
#include <string.h>

#include "scheduler/pbs/pbs.h"

#define SUBSTATE_TERMINATED 91

static const struct ending endings[] = {
    { -3, SIGHTED_EVICTED, "the node could not start it just then" },
    { -4, SIGHTED_EVICTED, "the node restarted" },
    { -11, SIGHTED_EVICTED, "it was to be rerun" },
    { -14, SIGHTED_EVICTED, "one of its nodes failed" },
    { -16, SIGHTED_EVICTED, "a hook of the site turned it away for now" },
    { -17, SIGHTED_EXITED, "a hook of the site rejected it" },
    { -18, SIGHTED_EVICTED, "a hook of the site asked for a rerun" },
    { -19, SIGHTED_CANCELLED, "a hook of the site deleted it" },
    { -20, SIGHTED_EVICTED, "its first node failed" },
    { -24, SIGHTED_EXITED, "it used more CPUs than it asked for" },
    { -25, SIGHTED_EXITED, "it used more CPUs than it asked for" },
    { -26, SIGHTED_OUT_OF_MEMORY, "over its vmem" },
    { -27, SIGHTED_OUT_OF_MEMORY, "over its mem" },
    { -28, SIGHTED_TIMEOUT, "over its cput" },
    { -29, SIGHTED_TIMEOUT, "over its walltime" },
    { -30, SIGHTED_EVICTED, "one of its nodes did not join" },
    { 0 },
};

/* The exit status is the script's own if it caught the signal. */
static bool was_deleted(struct arena *arena, const struct stanza *job, int64_t status)
{
    return stanza_count(arena, job, "substate") == SUBSTATE_TERMINATED;
}

static void read_request(struct arena *arena, const struct stanza *stanza, struct pbs_job *job)
{
    const char *tasks = stanza_text(arena, stanza, "array_state_count");

    job->wants = pbs_wants(arena, stanza_text(arena, stanza, "Resource_List.select"));
    job->gpus = stanza_count(arena, stanza, "Resource_List.ngpus");
    job->cpus = stanza_count(arena, stanza, "Resource_List.ncpus");
    job->running += pbs_count(pbs_past(tasks, "Running:"));
    if (text_equal(stanza_text(arena, stanza, "job_state"), "B")) /* an array that has begun */
        job->contends = pbs_count(pbs_past(tasks, "Queued:")) > 0;
}

static bool is_amount(struct arena *arena, const char *value)
{
    const char *unit = text_lower(arena, value + strspn(value, DIGITS));

    return strspn(value, DIGITS) > 0 && texts_have(TEXTS("", "b", "kb", "mb", "gb", "tb"), unit);
}

/* Each site has its own resource for the model: gpu_model, gpu_type, accelerator_model. */
static void read_resource(struct arena *arena, const char *setting, struct pbs_node *node)
{
    const char *name = text_until(arena, setting, " "), *lower = text_lower(arena, name);
    struct texts values = text_words(arena, pbs_past(setting, " = "), ",");
    bool about_gpus = node->size.gpus > 0 && (strstr(lower, "gpu") || strstr(lower, "accel"));

    FOR_EACH (value, values) {
        const char *trait = text_format(arena, "%s=%s", name, *value);

        if (is_amount(arena, *value))
            continue;
        LIST_ADD(arena, node->traits, text_lower(arena, trait));
        if (about_gpus && pbs_learn_gpu(arena, node, *value)
            && text_made_of(trait, LETTERS DIGITS "._-="))
            node->gres = trait;
    }
}

/* A node is "free" even when all its GPUs are taken, and "job-busy" when all its CPUs are. One that
 * sleeps to save energy is woken for a job. */
static bool takes_jobs(struct arena *arena, const struct stanza *stanza)
{
    return texts_have(TEXTS("free", "job-busy", "sleep"), stanza_text(arena, stanza, "state"));
}

static void read_node(struct arena *arena, const struct stanza *stanza,
                      const struct pbs_server *server, struct pbs_node *node)
{
    struct texts lines = text_words(arena, stanza->body, "\n");
    const char *queue = stanza_text(arena, stanza, "queue");
    struct nodes *size = &node->size;

    node->queue = *queue ? queue : NULL;
    size->gpus = stanza_count(arena, stanza, "resources_available.ngpus");
    size->cpus = stanza_count(arena, stanza, "resources_available.ncpus");
    size->mem_mib = stanza_mib(arena, stanza, "resources_available.mem");
    FOR_EACH (line, lines)
        read_resource(arena, text_or(text_after(*line, "resources_available."), ""), node);
    if (takes_jobs(arena, stanza))
        pbs_leave_free(size, stanza_count(arena, stanza, "resources_assigned.ngpus"),
                       stanza_count(arena, stanza, "resources_assigned.ncpus"),
                       stanza_mib(arena, stanza, "resources_assigned.mem"));
}

const struct flavour pbspro_flavour = {
    .version_mark = "\npbs_version",
    .submit = "qsub -f", /* else it leaves a process behind, which can submit after we gave up */
    .select_live = "qselect",
    .show_all = "qstat -f",
    .show_nodes = "pbsnodes -av",
    .has_history = true,
    .exit_status = "Exit_status",
    .start_time = "stime",
    .end_time = "obittime",
    .start_count = "run_count",
    .endings = endings,
    .was_deleted = was_deleted,
    .read_request = read_request,
    .read_node = read_node,
};

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    return pbs_survey(arena, agent, listing, (struct texts){ 0 }, survey, err);
}

const struct scheduler pbspro_scheduler = {
    .name = "pbspro",
    .telltale = "qsub",
    .discover = pbs_discover,
    .list = pbs_list,
    .survey = survey,
    .submit = pbs_submit,
    .cancel = pbs_cancel,
    .hosts = pbs_hosts,
    .recall = pbs_recall,
    .cancel_direct = pbs_cancel_direct,
    .recognise = pbs_recognise,
    .variant = &pbspro_flavour,
};
