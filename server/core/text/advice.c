#include "core/text/advice.h"

#include <inttypes.h>

#include "berth/base/limits.h"
#include "berth/model/cause.h"
#include "core/placement/rank.h"

#define USUAL_MEM_GB 16 /* a guess at what a scheduler gave a job that named no memory */

struct failure {
    struct arena *arena;
    const struct lab *lab;
    const struct attempt *attempt;
    int64_t job_id;
    struct job_set again;         /* the job as `berth rerun` would submit it */
    const char *rerun;            /* "berth rerun ID" */
    const char *continue_command; /* "berth continue ID", which also passes on its files */
};

static struct choices usable_choices(const struct failure *failure, const struct job_set *set)
{
    struct choices all = placement_rank(failure->arena, failure->lab, set), usable = { 0 };

    FOR_EACH (choice, all)
        if (choice->view.availability != AVAILABILITY_NEVER)
            LIST_ADD(failure->arena, usable, *choice);
    return usable;
}

/* Searches for the largest request, above HAD and up to twice HAD, that some offer accepts. HAD and
 * the result are counted in UNITs. VALUE points to the member of SET's resources that is varied,
 * which is overwritten. Returns 0 if no offer accepts more than HAD. */
static int64_t most_accepted(const struct failure *failure, const struct job_set *set,
                             int64_t *value, int64_t unit, int64_t had)
{
    int64_t taken = had, refused = 2 * had + 1;

    for (int64_t next = 2 * had; next > taken; next = (taken + refused) / 2) {
        *value = next * unit;
        *(usable_choices(failure, set).count > 0 ? &taken : &refused) = next;
    }
    return taken > had ? taken : 0;
}

/* The options that ask for the next size of GPU, or for the largest if the size that the job had is
 * unknown. NULL if there is no larger GPU. */
static const char *larger_gpu(const struct failure *failure)
{
    struct job_set set = failure->again;
    int64_t had_gb = failure->attempt->offer.gpu_mem_gb;
    const struct offer *best = NULL;

    set.resources.gpu_mem_gb = had_gb + 1;
    struct choices choices = usable_choices(failure, &set);
    bool needs_other_model = choices.count == 0;

    set.resources.gpu_models = (struct texts){ 0 };
    if (needs_other_model)
        choices = usable_choices(failure, &set);
    FOR_EACH (choice, choices)
        if (!best || (choice->view.offer.gpu_mem_gb < best->gpu_mem_gb) == (had_gb > 0))
            best = &choice->view.offer;
    if (!best)
        return NULL;
    return text_format(failure->arena, "%s--gpu-mem %" PRId64 "G",
                       needs_other_model ? text_format(failure->arena, "--gpu %s ", best->gpu) : "",
                       best->gpu_mem_gb);
}

static const char *for_gpu_oom(const struct failure *failure)
{
    int64_t tasks = (int64_t)failure->attempt->seats.count, gpus = failure->attempt->shape.gpus;
    const char *shared = tasks > gpus ? "It shared its GPU with other tasks. " : "";

    if (gpus == 0)
        return text_format(failure->arena, "It asked for no GPU of its own: %s --gpus 1",
                           failure->rerun);
    const char *options = larger_gpu(failure);

    if (options)
        return text_format(failure->arena, "%sAsk for a larger GPU: %s %s", shared, failure->rerun,
                           options);
    if (*shared)
        return text_format(failure->arena, "%sRun it alone: %s", shared, failure->rerun);
    return "No larger GPU can take this job. Use a smaller batch or mixed precision, and submit "
           "it again.";
}

static const char *for_host_oom(const struct failure *failure)
{
    const struct attempt *attempt = failure->attempt;
    struct job_set set = failure->again;
    int64_t had_mib =
        MAX(set.resources.mem_mib, shape_cpus(&attempt->shape) * attempt->offer.mem_per_cpu_mib);
    int64_t had_gb = had_mib ? DIVIDE_UP(had_mib, KIB) : USUAL_MEM_GB;
    int64_t gb = most_accepted(failure, &set, &set.resources.mem_mib, KIB, had_gb);

    if (!gb)
        return "No node with much more memory can take this job. Load less at once, or use fewer "
               "workers, and submit it again.";
    return text_format(failure->arena, "Ask for more memory: %s --mem %" PRId64 "G", failure->rerun,
                       gb / lines_memory_factor(&set.needs.lines, &set.resources));
}

static const char *for_time_limit(const struct failure *failure)
{
    struct job_set set = failure->again;
    int64_t had_s = attempt_time_s(failure->attempt);

    /* The site gave less time than the job asked for, so asking for more would not help. */
    if (had_s < failure->attempt->shape.time_s)
        return text_format(failure->arena,
                           "The site cut its time limit to %s. If it can go on from a checkpoint: "
                           "%s --resume %" PRId64,
                           format_duration(failure->arena, had_s), failure->continue_command,
                           set.policy.resume + 3);
    int64_t minutes = most_accepted(failure, &set, &set.resources.time_s, 60, DIVIDE_UP(had_s, 60));

    if (!minutes)
        return text_format(failure->arena,
                           "No partition gives it more time. If it can go on from a checkpoint: %s "
                           "--resume %" PRId64,
                           failure->continue_command, set.policy.resume + 3);
    return text_format(failure->arena,
                       "Go on from the files that it wrote, with more time: %s --time %s",
                       failure->continue_command, format_duration(failure->arena, minutes * 60));
}

static const char *for_cpu_limit(const struct failure *failure)
{
    struct job_set set = failure->again;
    int64_t had = shape_cpus(&failure->attempt->shape);
    int64_t cpus = most_accepted(failure, &set, &set.resources.cpus, 1, had);

    if (!cpus)
        return text_format(failure->arena, "Use fewer threads: %s --set OMP_NUM_THREADS=1",
                           failure->rerun);
    return text_format(failure->arena, "Ask for more CPUs: %s --cpus %" PRId64, failure->rerun,
                       cpus);
}

static const char *for_unsupported_gpu(const struct failure *failure)
{
    struct job_set set = failure->again;
    struct texts models = { 0 };

    set.resources.gpu_models = models;
    struct choices choices = usable_choices(failure, &set);

    FOR_EACH (choice, choices)
        if (choice->view.offer.gpu
            && !text_equal(choice->view.offer.gpu, failure->attempt->offer.gpu))
            texts_add_once(failure->arena, &models, choice->view.offer.gpu);
    if (models.count == 0)
        return "Install a build that supports that GPU, and submit it again.";
    return text_format(failure->arena, "Try another model: %s --gpu %s", failure->rerun,
                       texts_join(failure->arena, models, ","));
}

static const char *for_no_network(const struct failure *failure)
{
    if (failure->again.needs.prepare)
        return text_format(
            failure->arena,
            "Check the address. If %s has a proxy, name it: %s --set https_proxy=URL",
            failure->attempt->cluster, failure->rerun);
    return text_format(failure->arena,
                       "Compute nodes often have no network. Download first: "
                       "berth prepare --cluster %s -- COMMAND",
                       failure->attempt->cluster);
}

static const char *for_missing_package(const struct failure *failure)
{
    const struct needs *needs = &failure->again.needs;

    if (environment_kind_of(needs->environment.path) == ENVIRONMENT_UV)
        return text_format(failure->arena,
                           "Add it with `uv add`, or put its group into `default-groups` under "
                           "[tool.uv], then: %s --current",
                           failure->rerun);
    if (needs->environment.path)
        return text_format(failure->arena, "Add it to %s, then: %s --current", needs->env,
                           failure->rerun);
    return text_format(failure->arena,
                       "Activate the environment that has it, give your project's with --env FILE, "
                       "or install it: berth prepare --cluster %s -- pip install PACKAGE",
                       failure->attempt->cluster);
}

/* Each cause has a function or a sentence. In a sentence, @ stands for the cluster, # for "berth
 * rerun ID", and % for "berth continue ID". */
static const struct {
    const char *cause;
    const char *(*work_out)(const struct failure *failure);
    const char *sentence;
} advice_by_cause[] = {
    { CAUSE_GPU_OOM, for_gpu_oom },
    { CAUSE_HOST_OOM, for_host_oom },
    { CAUSE_TIME_LIMIT, for_time_limit },
    { CAUSE_CPU_LIMIT, for_cpu_limit },
    { CAUSE_UNSUPPORTED_GPU, for_unsupported_gpu },
    { CAUSE_NO_NETWORK, for_no_network },
    { CAUSE_NODE_FAILURE, NULL, "The job was not at fault. Go on from its files: % --resume 2" },
    { CAUSE_PREEMPTED, NULL, "The job was not at fault. Go on from its files: % --resume 2" },
    { CAUSE_DISK_FULL, NULL,
      "Free some space on @, or --set TMPDIR and PIP_CACHE_DIR to a larger disk, then: #" },
    { CAUSE_MISSING_MODULE, NULL,
      "Load another module, or give this one an alias in the agent's profile. To list them: "
      "berth run --cluster @ -- bash -lc 'module avail'" },
    { CAUSE_MISSING_ENV, NULL,
      "Create it on @ with `berth prepare`. To list those that are there: "
      "berth run --cluster @ -- bash -lc 'conda env list'" },
    { CAUSE_MISSING_PACKAGE, for_missing_package },
    { CAUSE_SHELL_SETUP, NULL,
      "Start the script with \"source /etc/profile\", load conda's module if @ has one, and "
      "before `conda activate` put: eval \"$(conda shell.bash hook)\"" },
    { CAUSE_OLD_LIBRARY, NULL,
      "After `conda activate`, put: export LD_LIBRARY_PATH=$CONDA_PREFIX/lib:$LD_LIBRARY_PATH" },
};

static const char *fill_in(const struct failure *failure, const char *sentence)
{
    struct arena *arena = failure->arena;

    sentence = texts_join(arena, text_split(arena, sentence, '@'), failure->attempt->cluster);
    sentence = texts_join(arena, text_split(arena, sentence, '%'), failure->continue_command);
    return texts_join(arena, text_split(arena, sentence, '#'), failure->rerun);
}

const char *advice_for(struct arena *arena, const struct lab *lab, const struct job_set *set,
                       const struct job *job, const struct attempt *attempt)
{
    struct failure failure = { arena,
                               lab,
                               attempt,
                               job->id,
                               *set,
                               text_format(arena, "berth rerun %" PRId64, job->id),
                               text_format(arena, "berth continue %" PRId64, job->id) };

    if (set->policy.interactive) /* a shell cannot be rerun */
        return NULL;
    if (!set->in_place)
        failure.again.pinned_cluster = NULL;
    failure.again.attempts.count = 0;
    failure.again.outgrown_gb = 0;
    for (size_t i = 0; i < COUNT(advice_by_cause); i++)
        if (text_equal(advice_by_cause[i].cause, job->reason))
            return advice_by_cause[i].work_out ? advice_by_cause[i].work_out(&failure)
                                               : fill_in(&failure, advice_by_cause[i].sentence);
    return NULL;
}
