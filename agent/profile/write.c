#include "profile/write.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/yaml_document.h"

#define COMMENT_COLUMN 26
#define PAGE_WIDTH 80
#define KEEP_COMMENT "or 90d, to delete folders with all their results"

static const char *yaml_list(struct arena *arena, struct texts texts)
{
    struct texts items = { 0 };

    FOR_EACH (text, texts)
        LIST_ADD(arena, items, write_scalar(arena, *text));
    return items.count > 0 ? text_format(arena, "[%s]", texts_join(arena, items, ", ")) : NULL;
}

/* Writes nothing for a NULL value. A comment that does not fit beside the value goes above it. */
static void entry(struct buf *yaml, const char *key, const char *value, const char *comment)
{
    if (!value)
        return;
    const char *line = text_format(yaml->arena, "%s: %s", key, value);
    const char *both =
        comment ? text_format(yaml->arena, "%-*s # %s", COMMENT_COLUMN, line, comment) : line;

    if (comment && strlen(both) > PAGE_WIDTH)
        buf_printf(yaml, "# %s:\n%s\n", comment, line);
    else
        buf_printf(yaml, "%s\n", both);
}

static const char *if_set(int64_t number, const char *text)
{
    return number ? text : NULL;
}

static const char *span(struct arena *arena, int64_t seconds)
{
    return seconds ? format_duration(arena, seconds) : "unlimited";
}

/* A job may get any QoS that a profile lists, even if the job did not ask for it. So a preemptible
 * QoS is left out, unless the whole offer is preemptible. */
static const char *qos_table(struct arena *arena, const struct offer *offer)
{
    struct texts items = { 0 };

    FOR_EACH (qos, offer->qos)
        if (qos == qos_named(offer->qos, qos->name) && (!qos->preemptible || offer->preemptible))
            LIST_ADD(arena, items,
                     text_format(arena, "%s: %s", write_scalar(arena, qos->name),
                                 span(arena, qos->max_time_s)));
    return items.count > 0 ? text_format(arena, "{%s}", texts_join(arena, items, ", ")) : NULL;
}

static void write_offer(struct buf *yaml, const struct offer *offer)
{
    struct arena *arena = yaml->arena;

    buf_printf(yaml, "  %s:\n", write_scalar(arena, offer->name));
    entry(yaml, "    partition", write_scalar(arena, offer->partition), NULL);
    entry(yaml, "    gpu", write_scalar(arena, offer->gpu), NULL);
    entry(yaml, "    gres", write_scalar(arena, offer->gres), NULL);
    entry(yaml, "    gpu_mem",
          if_set(offer->gpu_mem_gb, text_format(arena, "%" PRId64 "G", offer->gpu_mem_gb)), NULL);
    entry(yaml, "    cuda", offer->cuda, NULL);
    entry(yaml, "    cpus_per_gpu",
          if_set(offer->cpus_per_gpu, format_integer(arena, offer->cpus_per_gpu)), NULL);
    entry(yaml, "    min_cpus_per_gpu",
          if_set(offer->min_cpus_per_gpu, format_integer(arena, offer->min_cpus_per_gpu)), NULL);
    entry(yaml, "    max_cpus_per_gpu",
          if_set(offer->max_cpus_per_gpu, format_integer(arena, offer->max_cpus_per_gpu)), NULL);
    entry(
        yaml, "    mem_per_cpu",
        if_set(offer->mem_per_cpu_mib, text_format(arena, "%" PRId64 "M", offer->mem_per_cpu_mib)),
        NULL);
    entry(yaml, "    max_time",
          if_set(offer->max_time_s, format_duration(arena, offer->max_time_s)), NULL);
    entry(yaml, "    default_time",
          if_set(offer->default_time_s, format_duration(arena, offer->default_time_s)), NULL);
    entry(yaml, "    max_gpus", if_set(offer->max_gpus, format_integer(arena, offer->max_gpus)),
          NULL);
    entry(yaml, "    gpus_per_node",
          if_set(offer->gpus_per_node, format_integer(arena, offer->gpus_per_node)), NULL);
    entry(yaml, "    account", write_scalar(arena, offer->account), NULL);
    entry(yaml, offer->needs_account && !offer->account ? "    account" : "    default_account",
          write_scalar(arena, offer->default_account), NULL);
    entry(yaml, "    preemptible", if_set(offer->preemptible, "yes"), NULL);
    entry(yaml, "    accounts", yaml_list(arena, offer->accounts), NULL);
    entry(yaml, "    qos", qos_table(arena, offer), NULL);
    entry(yaml, "    prepare", if_set(offer->prepare, prepares_names[offer->prepare]), NULL);
    entry(yaml, "    options", yaml_list(arena, offer->options), NULL);
}

const char *profile_write_offers(struct arena *arena, struct offers offers)
{
    struct buf yaml = { .arena = arena };

    buf_printf(&yaml, "offers:\n");
    FOR_EACH (offer, offers)
        if (!text_equal(offer->name, LOGIN_OFFER))
            write_offer(&yaml, offer);
    return buf_text(&yaml);
}

static const char discovery_guide[] =
    "\n"
    "# The agent finds out what this account may use, and looks again every hour.\n"
    "# `berth-agent offers` shows that. To change it, name an offer or a partition:\n"
    "# adjust:\n"
    "#   debug: off             # never use it\n"
    "#   gpu: {cpus_per_gpu: 8}\n";

static const char offer_guide[] =
    "\n"
    "# An offer is one kind of thing that Berth may ask the scheduler for. Its keys:\n"
    "#   partition     or queue, where it submits\n"
    "#   gpu           the model, as people write it in --gpu; none for CPUs only\n"
    "#   gres          the scheduler's own word for that model\n"
    "#   gpu_mem       of each GPU; if the site does not say, the model's smallest\n"
    "#   cuda          the newest version that its driver runs, for environments\n"
    "#   cpus_per_gpu  for a job that names no CPUs; also min_ and max_cpus_per_gpu\n"
    "#   mem_per_cpu   where memory cannot be asked for, and comes with CPUs\n"
    "#   max_time      the longest job; default_time is for one that names none\n"
    "#   qos           {NAME: TIME, ...}; a job gets the first that its time fits\n"
    "#   max_gpus      that one user may hold at once\n"
    "#   gpus_per_node  where the scheduler does not count GPUs\n"
    "#   preemptible   yes: only for jobs that name it or give --preemptible\n"
    "#   account       that the site charges; accounts lists others a job may name\n"
    "#   default_account  the scheduler's own; without `account`, a script that names\n"
    "#                 an account that you lack here does not run here\n"
    "#   prepare       also, or only: it has network, to build environments and for\n"
    "#                 `berth prepare`\n"
    "#   options       anything else, such as [--constraint=nvlink]\n";

static const char closing_guide[] =
    "\n"
    "# folders:                 # on a shared login: whose direct jobs start where\n"
    "#   /home/lab/ada: ada\n"
    "# signers: [ed25519-...]   # run only what these signed; see `berth key`\n"
    "# race: no                 # a job that queues here queues nowhere else\n"
    "# export: no               # files that jobs write stay here; logs still leave\n"
    "# ssh: ada@hpc.example.org # for `berth shell`, if not this account and host\n"
    "# publish: no              # do not offer these settings to the lab's members\n"
    "# forward: no              # the site does not let ssh forward ports\n"
    "# cpu_limit: 30m           # the site kills a process that has used this much\n"
    "# balance: mam-balance     # the site's own; a known command is found by itself\n"
    "# rates:                   # what the site charges, unless an admin sets a rate\n"
    "#   - {unit: EUR, gpu_hour: 0.07, cpu_hour: 0.008}\n"
    "# envs:                    # --env torch runs these lines first\n"
    "#   torch: |\n"
    "#     module load pytorch\n"
    "# data:                    # --data imagenet sets $BERTH_DATA_IMAGENET\n"
    "#   imagenet: /datasets/imagenet\n"
    "# aliases:                 # for scripts that were written for another site\n"
    "#   modules: {anaconda3: miniforge/24.9}\n"
    "#   conda: {torch: torch-2.3}\n"
    "#   paths: {/gpfswork/lab: /scratch/lab}\n";

/* Leaves out the keys that YAML has already, perhaps as an option gave them. Each of those takes
 * one line. */
static void write_preset(struct buf *yaml, const char *preset)
{
    struct arena *arena = yaml->arena;
    struct texts lines = text_split(arena, text_trim(arena, preset), '\n');
    const char *written = text_copy(arena, buf_text(yaml));

    FOR_EACH (line, lines) {
        const char *key = text_until(arena, *line, ":");

        if (!text_made_of(key, LOWER_CASE "_")
            || !strstr(written, text_format(arena, "\n%s:", key)))
            buf_printf(yaml, "%s\n", *line);
    }
}

const char *profile_write(struct arena *arena, const struct profile *profile, const char *preset)
{
    struct buf yaml = { .arena = arena };

    buf_printf(&yaml,
               "# This agent's profile. A running agent takes up a change within seconds, unless\n"
               "# it has a mistake; `berth-agent check` finds those.\n\n");
    entry(&yaml, "scheduler", preset ? NULL : profile->scheduler, NULL);
    entry(&yaml, "scheduler_env", yaml_list(arena, profile->scheduler_env),
          "for the scheduler's commands");
    entry(&yaml, "work_dir", write_scalar(arena, profile->work_dir),
          "jobs run here; compute nodes must see it");
    entry(&yaml, "keep", span(arena, profile->keep_s), KEEP_COMMENT);
    entry(&yaml, "serves", yaml_list(arena, profile->serves),
          "a lab account lists more names, or all");
    entry(&yaml, "signers", yaml_list(arena, profile->signers), "only what they sign may run");
    entry(&yaml, "poll", format_duration(arena, profile->poll_s),
          "how often the scheduler is asked");
    entry(&yaml, "max_queued", format_integer(arena, profile->max_queued),
          "more jobs than this wait at the server");
    entry(&yaml, "import", profile->no_import ? "off" : "on",
          "jobs sent without Berth show in history and credits");
    entry(&yaml, "prepare", text_or(profile->prepare, "login"),
          "environments may be built on this host; or no");
    entry(&yaml, "account", write_scalar(arena, profile->account), "pays wherever it can");
    buf_printf(&yaml, "%s%s%s", profile->lists_offers ? "" : discovery_guide, offer_guide,
               preset ? "\n" : "");

    if (preset)
        write_preset(&yaml, preset);
    buf_printf(&yaml, "%s", closing_guide);
    return buf_text(&yaml);
}

/* `join` of release 0.1.0 wrote "keep: 30d" by default, followed by the comment that is searched
 * for here. That 30d becomes "unlimited". Any other value was the owner's choice, and stays. The
 * old comment is replaced in both cases, so that a 30d which the owner writes later stays too. */
const char *profile_migrate(struct arena *arena, const char *yaml)
{
    const char *comment = strstr(yaml, "# then an ended job's folder is deleted; or unlimited");
    const char *line = comment;
    struct buf migrated = { .arena = arena };

    while (line && line > yaml && line[-1] != '\n')
        line--;
    const char *rest = line ? text_after(line, "keep:") : NULL;

    if (!rest)
        return yaml;
    const char *value = text_trim(arena, text_until(arena, rest, "#"));

    buf_add(&migrated, yaml, line - yaml);
    entry(&migrated, "keep", text_equal(value, "30d") ? span(arena, 0) : value, KEEP_COMMENT);
    rest += strcspn(rest, "\n");
    buf_printf(&migrated, "%s", rest + (*rest == '\n'));
    return buf_text(&migrated);
}
