/* The back end for PBS Professional and OpenPBS: what they do not share with TORQUE. */
#include <string.h>

#include "scheduler/command.h"
#include "scheduler/numbers.h"
#include "scheduler/pbs/pbs.h"

#define SUBSTATE_TERMINATED 91
#define HOOK_ERROR 15136 /* PBSE_HOOKERROR; the low byte is qsub's exit status */

static const struct pbs_negative_status negative_statuses[] = {
    { -3, LISTED_EVICTED, "the node could not start it just then" },
    { -4, LISTED_EVICTED, "the node restarted" },
    { -11, LISTED_EVICTED, "it was to be rerun" },
    { -14, LISTED_EVICTED, "one of its nodes failed" },
    { -16, LISTED_EVICTED, "a hook of the site turned it away for now" },
    { -17, LISTED_EXITED, "a hook of the site rejected it" },
    { -18, LISTED_EVICTED, "a hook of the site asked for a rerun" },
    { -19, LISTED_CANCELLED, "a hook of the site deleted it" },
    { -20, LISTED_EVICTED, "its first node failed" },
    { -24, LISTED_EXITED, "it used more CPUs than it asked for" },
    { -25, LISTED_EXITED, "it used more CPUs than it asked for" },
    { -26, LISTED_OUT_OF_MEMORY, "over its vmem" },
    { -27, LISTED_OUT_OF_MEMORY, "over its mem" },
    { -28, LISTED_TIMEOUT, "over its cput" },
    { -29, LISTED_TIMEOUT, "over its walltime" },
    { -30, LISTED_EVICTED, "one of its nodes did not join" },
    { 0 },
};

/* Goes by the substate: the exit status is the script's own if the script caught qdel's signal. */
static bool was_deleted(struct arena *arena, const struct stanza *job, int64_t status)
{
    return stanza_count(arena, job, "substate") == SUBSTATE_TERMINATED;
}

/* EPIPE gives qsub the same exit status as a hook's refusal. */
static bool site_refused(int status, const char *errors)
{
    return status == (HOOK_ERROR & 0xff) && strstr(errors, "qsub: ")
           && !strstr(errors, "qsub: cannot connect to server") && !strstr(errors, "broken pipe");
}

static void read_request(struct arena *arena, const struct stanza *job, struct pbs_request *request)
{
    const char *tasks = stanza_text(arena, job, "array_state_count");

    request->wants = pbs_wants(arena, stanza_text(arena, job, "Resource_List.select"));
    request->gpus = stanza_count(arena, job, "Resource_List.ngpus");
    request->cpus = stanza_count(arena, job, "Resource_List.ncpus");
    request->running += leading_count(pbs_past(tasks, "Running:"));

    /* An array is in state B once it has begun. */
    if (*tasks && texts_have(TEXTS("Q", "B"), stanza_text(arena, job, "job_state")))
        request->queued = leading_count(pbs_past(tasks, "Queued:"));
}

/* From "(n1[0]:ncpus=4:ngpus=2+n1[1]:ngpus=1)+(n2:mem=1024kb)". `excl` is about those vnodes, and
 * `exclhost` about their hosts. */
static struct pbs_grant read_grant(struct arena *arena, const struct stanza *job)
{
    struct texts parts = text_words(arena, stanza_text(arena, job, "exec_vnode"), "()+");
    struct texts place = text_words(arena, stanza_text(arena, job, "Resource_List.place"), ":");
    struct pbs_grant grant = { .extent = texts_have(place, "exclhost") ? GRANT_WHOLE_HOSTS
                                         : texts_have(place, "excl")   ? GRANT_WHOLE_NODES
                                                                       : GRANT_SHARED };

    FOR_EACH (part, parts) {
        LIST_ADD(arena, grant.nodes, text_until(arena, *part, ":"));
        pbs_add_size(&grant.size,
                     &(struct nodes){ .gpus = leading_count(pbs_past(*part, ":ngpus=")),
                                      .cpus = leading_count(pbs_past(*part, ":ncpus=")),
                                      .mem_mib = pbs_mib(pbs_past(*part, ":mem=")) });
    }
    return grant;
}

/* Adds a node's resource to its traits. The GPU model has a different resource at each site:
 * gpu_model, gpu_type, accelerator_model. */
static void read_resource(struct arena *arena, const char *setting, struct pbs_node *node,
                          struct texts *traits)
{
    const char *name = text_until(arena, setting, " "), *lower = text_lower(arena, name);
    struct texts values = text_words(arena, pbs_past(setting, " = "), ",");
    bool about_gpus = node->size.gpus > 0 && (strstr(lower, "gpu") || strstr(lower, "accel"));

    FOR_EACH (value, values) {
        const char *trait = text_format(arena, "%s=%s", name, *value);

        if (pbs_is_amount(*value))
            continue;
        LIST_ADD(arena, *traits, text_lower(arena, trait));
        if (about_gpus && pbs_learn_gpu(arena, node, *value)
            && text_made_of(trait, LETTERS DIGITS "._-="))
            node->gres = trait;
    }
}

/* A node's state is "free" even when all its GPUs are taken. When all its CPUs are taken it is
 * "job-busy", and no job can get its GPUs. A node that sleeps to save energy is woken for a job. */
static bool takes_jobs(struct arena *arena, const struct stanza *stanza)
{
    return texts_have(TEXTS("free", "sleep"), stanza_text(arena, stanza, "state"));
}

static struct texts read_node(struct arena *arena, const struct stanza *stanza,
                              const struct pbs_load *load, struct pbs_node *node)
{
    struct texts lines = text_words(arena, stanza->body, "\n"), traits = { 0 };
    const char *queue = stanza_text(arena, stanza, "queue");
    struct nodes *size = &node->size;

    node->queue = *queue ? queue : NULL;
    size->gpus = stanza_count(arena, stanza, "resources_available.ngpus");
    size->cpus = stanza_count(arena, stanza, "resources_available.ncpus");
    size->mem_mib = stanza_mib(arena, stanza, "resources_available.mem");
    FOR_EACH (line, lines) {
        const char *setting = text_after(*line, "resources_available.");

        if (setting)
            read_resource(arena, setting, node, &traits);
    }
    if (takes_jobs(arena, stanza))
        pbs_leave_free(size, stanza_count(arena, stanza, "resources_assigned.ngpus"),
                       stanza_count(arena, stanza, "resources_assigned.ncpus"),
                       stanza_mib(arena, stanza, "resources_assigned.mem"));
    return traits;
}

const struct pbs_variant pbspro_variant = {
    .version_mark = "\npbs_version",

    /* Without -f, qsub leaves a process behind, which can submit after we gave up. */
    .submit = "qsub -f",
    .select_live = "qselect",
    .show_all = "qstat -f",
    .show_nodes = "pbsnodes -av",
    .has_history = true,
    .exit_status = "Exit_status",
    .start_time = "stime",
    .end_time = "obittime",
    .start_count = "run_count",
    .negative_statuses = negative_statuses,
    .was_deleted = was_deleted,
    .site_refused = site_refused,
    .read_request = read_request,
    .read_grant = read_grant,
    .read_node = read_node,
};

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    return pbs_survey(arena, agent, listing, (struct name_map){ 0 }, survey, err);
}

const struct scheduler pbspro_scheduler = {
    .name = "pbspro",
    .probe_program = "qsub",
    .discover = pbs_discover,
    .list = pbs_list,
    .survey = survey,
    .submit = pbs_submit,
    .cancel = pbs_cancel,
    .describe_nodes = pbs_describe_nodes,
    .read_history = pbs_read_history,
    .cancel_direct = pbs_cancel_direct,
    .recognise = pbs_recognise,
    .server_variables = (const char *const[]){ PBS_VARIABLES, NULL },
    .variant = &pbspro_variant,
};
