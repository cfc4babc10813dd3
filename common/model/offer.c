#include "berth/model/offer.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/model/environment.h"

#define SITE_CHARACTERS LETTERS DIGITS "._-@+,:/="

const char *const prepares_names[] = { "no", "also", "only", "login", NULL };

static const char *const gpu_form_names[] = { "as_written", "gres", "count", NULL };

#define RECORD struct qos
const struct schema qos_schema =
    SCHEMA(FIELD(name), FIELD(max_time_s), FIELD(min_gpus), FIELD(max_gpus), FIELD(max_cpus),
           FIELD(max_nodes), FIELD(min_cpus), FIELD(min_nodes), FIELD(max_mem_mib),
           FIELD(needs_reservation), FIELD(accounts), FIELD(preemptible), FIELD(surcharge));
#undef RECORD

#define RECORD struct weights
static const struct schema weights_schema =
    SCHEMA(FIELD(gpu), FIELD(cpu), FIELD(gib), FIELD(node), ENUM_FIELD(combine, combine_names));
#undef RECORD

#define RECORD struct site_rules
static const struct schema site_rules_schema =
    SCHEMA(FIELD(whole_nodes), FIELD(threads), FIELD(max_mem_per_cpu_mib), FIELD(cpus_per_gpu),
           FIELD(mem_per_gpu_mib), FIELD(mem_per_cpu_mib), FIELD(mem_per_node_mib), FIELD(qos),
           FIELD(barred_qos), FIELD(needs_reservation), FIELD(is_root_only), FIELD(has_weights),
           RECORD_FIELD(weights, weights_schema));
#undef RECORD

#define RECORD struct site_options
static const struct schema site_options_schema =
    SCHEMA(FIELD(qos), FIELD(account), FIELD(group_list), FIELD(dropped), FIELD(avoid),
           FIELD(exclude), FIELD(constraint), FIELD(away), FIELD(any_of),
           ENUM_FIELD(gpu_form, gpu_form_names), FIELD(runs_anyway));
#undef RECORD

#define RECORD struct offer
const struct schema offer_schema = SCHEMA(
    FIELD(name), FIELD(partition), FIELD(gpu), FIELD(gres), FIELD(gpu_mem_gb), FIELD(cpus_per_gpu),
    FIELD(max_time_s), FIELD(default_time_s), FIELD(max_gpus), FIELD(account), FIELD(options),
    FIELD(accounts), LIST_FIELD(qos, qos_schema), FIELD(min_cpus_per_gpu), FIELD(max_cpus_per_gpu),
    FIELD(mem_per_cpu_mib), ENUM_FIELD(prepare, prepares_names), FIELD(feature), FIELD(queued),
    FIELD(gpus_used), FIELD(default_account), FIELD(ignores_memory), FIELD(hides_queue),
    FIELD(is_stopped), FIELD(needs_account), FIELD(preemptible), FIELD(gpus_per_node), FIELD(cuda),
    RECORD_FIELD(rules, site_rules_schema));
#undef RECORD

#define RECORD struct nodes
static const struct schema nodes_schema =
    SCHEMA(FIELD(offers), FIELD(count), FIELD(gpus), FIELD(cpus), FIELD(mem_mib), FIELD(gpus_free),
           FIELD(cpus_free), FIELD(mem_free_mib), FIELD(free_for_s));
#undef RECORD

#define RECORD struct node_kind
static const struct schema node_kind_schema =
    SCHEMA(FIELD(partition), FIELD(offers), FIELD(features), FIELD(gres), FIELD(hosts));
#undef RECORD

#define RECORD struct login_node
const struct schema login_node_schema =
    SCHEMA(FIELD(host), FIELD(account), FIELD(ssh), FIELD(forwards));
#undef RECORD

#define RECORD struct survey
const struct schema survey_schema = SCHEMA(
    FIELD(scheduler), FIELD(work_dir), FIELD(serves), FIELD(poll_s), FIELD(max_queued),
    FIELD(age_ms), LIST_FIELD(offers, offer_schema), LIST_FIELD(nodes, nodes_schema), FIELD(envs),
    FIELD(data), FIELD(signers), FIELD(races), FIELD(keep_s), FIELD(keeps_outputs),
    RECORD_FIELD(login, login_node_schema), LIST_FIELD(rates, full_rate_schema),
    LIST_FIELD(kinds, node_kind_schema), LIST_FIELD(qos, qos_schema), FIELD(direct_queued));
#undef RECORD

#define RECORD struct allotment
const struct schema allotment_schema =
    SCHEMA(FIELD(gpus), FIELD(cpus), FIELD(mem_mib), FIELD(has_billing), FIELD(billing),
           FIELD(surcharge), FIELD(whole_nodes));
#undef RECORD

#define RECORD struct shape
const struct schema shape_schema =
    SCHEMA(FIELD(nodes), FIELD(gpus), FIELD(time_s), FIELD(tasks), FIELD(cpus_per_task),
           FIELD(mem_per_node_mib), FIELD(whole_nodes),
           RECORD_FIELD(site_options, site_options_schema, .key = "terms"),
           RECORD_FIELD(expected, allotment_schema));
#undef RECORD

static bool within(int64_t value, int64_t limit)
{
    return value >= 0 && value <= limit;
}

bool is_surcharge(int64_t amount)
{
    return amount >= -MILLION && amount < LIMIT_RATE * MILLION;
}

bool offer_sells_cores(const struct offer *offer)
{
    return texts_have(offer->options, "--hint=nomultithread");
}

bool is_site_word(const char *text)
{
    return text_made_of(text, SITE_CHARACTERS) && strlen(text) <= 256;
}

static int check_word(const char *key, const char *word, struct error *err)
{
    if (word && !is_site_word(word))
        return fail(err, ERROR_INVALID, "%s: '%.80s' must be one word, without quotes or spaces",
                    key, word);
    return 0;
}

int site_options_check(const struct site_options *site_options, struct error *err)
{
    if (check_word("qos", site_options->qos, err) < 0
        || check_word("account", site_options->account, err) < 0
        || check_word("avoid", site_options->avoid, err) < 0)
        return -1;
    if ((site_options->exclude && !text_made_of(site_options->exclude, LETTERS DIGITS "._-,[]"))
        || (site_options->constraint
            && !text_made_of(site_options->constraint, SITE_CHARACTERS "&|[]()*!")))
        return fail(err, ERROR_INVALID,
                    "--exclude or --constraint has a character that no name has");
    return check_word("group_list", site_options->group_list, err);
}

static int check_qos(struct qos_list list, struct error *err)
{
    FOR_EACH (qos, list) {
        if (check_word("qos", text_or(qos->name, ""), err) < 0)
            return -1;
        if (!within(qos->max_time_s, LIMIT_TIME_S) || !is_surcharge(qos->surcharge))
            return fail(err, ERROR_INVALID, "a number of QoS %s is out of range", qos->name);
    }
    return 0;
}

static bool rules_are_valid(const struct site_rules *rules)
{
    const struct weights *weights = &rules->weights;
    int64_t most = LIMIT_RATE * MILLION;

    return within(rules->threads, 4 * KIB) && within(rules->cpus_per_gpu, 4 * KIB)
           && within(rules->max_mem_per_cpu_mib, LIMIT_MEM_MIB)
           && within(rules->mem_per_gpu_mib, LIMIT_MEM_MIB)
           && within(rules->mem_per_cpu_mib, LIMIT_MEM_MIB)
           && within(rules->mem_per_node_mib, LIMIT_MEM_MIB) && within(weights->gpu, most)
           && within(weights->cpu, most) && within(weights->gib, most)
           && within(weights->node, most);
}

int offer_check(const struct offer *offer, struct error *err)
{
    if (offer->cuda && !is_cuda_version(offer->cuda))
        return fail(err, ERROR_INVALID, "cuda: '%.80s' is not a version such as 12.4", offer->cuda);
    if (check_name("an offer's name", offer->name, err) < 0
        || (offer->gpu && check_name("a GPU model", offer->gpu, err) < 0)
        || check_word("partition", offer->partition, err) < 0
        || check_word("gres", offer->gres, err) < 0
        || check_word("account", offer->account, err) < 0
        || check_word("default_account", offer->default_account, err) < 0)
        return -1;
    if (offer->feature && !text_made_of(offer->feature, SITE_CHARACTERS "|"))
        return fail(err, ERROR_INVALID, "feature: '%.80s' must be words with | between",
                    offer->feature);
    if (check_qos(offer->qos, err) < 0)
        return -1;
    FOR_EACH (option, offer->options)
        if (**option != '-' || !utf8_is_plain(*option))
            return fail(err, ERROR_INVALID,
                        "options: '%.80s' must be one option on one line, such as --qos=long",
                        *option);
    if (!within(offer->gpu_mem_gb, LIMIT_COUNT) || !within(offer->cpus_per_gpu, 4 * KIB)
        || !within(offer->max_time_s, LIMIT_TIME_S) || !within(offer->default_time_s, LIMIT_TIME_S)
        || !within(offer->min_cpus_per_gpu, 4 * KIB) || !within(offer->max_cpus_per_gpu, 4 * KIB)
        || !within(offer->mem_per_cpu_mib, LIMIT_MEM_MIB) || !within(offer->max_gpus, LIMIT_COUNT)
        || !within(offer->queued, INT32_MAX) || !within(offer->gpus_used, INT32_MAX)
        || !within(offer->gpus_per_node, KIB) || !rules_are_valid(&offer->rules))
        return fail(err, ERROR_INVALID, "a number of offer %s is out of range", offer->name);
    return 0;
}

int survey_check(const struct survey *survey, struct error *err)
{
    if (check_name("the scheduler", survey->scheduler, err) < 0)
        return -1;
    if (!survey->work_dir || !within(survey->poll_s, LIMIT_TIME_S)
        || !within(survey->max_queued, LIMIT_COUNT) || !within(survey->age_ms, INT32_MAX)
        || !within(survey->keep_s, LIMIT_TIME_S) || !within(survey->direct_queued, INT32_MAX))
        return fail(
            err, ERROR_INVALID,
            "work_dir, poll_s, max_queued, age_ms, keep_s or direct_queued is out of range");
    if (survey->offers.count > LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "an agent can have at most %d offers", LIMIT_OFFERS);
    FOR_EACH (offer, survey->offers)
        if (offer_check(offer, err) < 0)
            return -1;
    FOR_EACH (nodes, survey->nodes)
        if (!within(nodes->count, LIMIT_COUNT) || !within(nodes->gpus, LIMIT_COUNT)
            || !within(nodes->cpus, LIMIT_COUNT) || !within(nodes->mem_mib, LIMIT_MEM_MIB)
            || !within(nodes->gpus_free, nodes->gpus) || !within(nodes->cpus_free, nodes->cpus)
            || !within(nodes->mem_free_mib, nodes->mem_mib))
            return fail(err, ERROR_INVALID, "a number of a node is out of range");
    return check_qos(survey->qos, err) < 0 ? -1 : rates_check(survey->rates, err);
}

const char *option_constraint(const char *option)
{
    const char *value = text_or(text_after(option, "--constraint"), text_after(option, "-C"));

    return value && !strstr(value, " -") ? value + (*value == '=') : NULL;
}

const struct qos *qos_named(struct qos_list list, const char *name)
{
    FOR_EACH (qos, list)
        if (text_equal(qos->name, name))
            return qos;
    return NULL;
}

bool qos_is_allowed(const struct qos *qos, const char *account, bool has_reservation,
                    bool accepts_preemption)
{
    return (qos->accounts.count == 0 || texts_have(qos->accounts, account))
           && (!qos->needs_reservation || has_reservation)
           && (!qos->preemptible || accepts_preemption);
}

static bool is_within_limit(int64_t value, int64_t limit)
{
    return !limit || value <= limit;
}

bool qos_fits(const struct qos *qos, const struct shape *shape)
{
    int64_t cpus = shape_cpus(shape);

    return is_within_limit(shape->time_s, qos->max_time_s)
           && is_within_limit(shape->gpus, qos->max_gpus) && is_within_limit(cpus, qos->max_cpus)
           && is_within_limit(shape->nodes, qos->max_nodes)
           && is_within_limit(shape->nodes * shape->mem_per_node_mib, qos->max_mem_mib)
           && shape->gpus >= qos->min_gpus && cpus >= qos->min_cpus
           && shape->nodes >= qos->min_nodes;
}

struct offer *offer_named(struct offers offers, const char *name)
{
    FOR_EACH (offer, offers)
        if (text_equal(offer->name, name))
            return offer;
    return NULL;
}

bool offer_reaches(const struct offer *offer, const struct nodes *nodes)
{
    FOR_EACH (name, nodes->offers)
        if (text_equal(*name, offer->name) || texts_have(offer->also, *name))
            return true;
    return false;
}

const char *paying_account(const struct offer *offer, const struct site_options *site_options)
{
    return text_or(site_options->account, offer->default_account);
}

static bool alike(const struct nodes *a, const struct nodes *b)
{
    if (a->gpus != b->gpus || a->cpus != b->cpus || a->mem_mib != b->mem_mib
        || a->gpus_free != b->gpus_free || a->cpus_free != b->cpus_free
        || a->mem_free_mib != b->mem_free_mib || a->offers.count != b->offers.count
        || a->free_for_s != b->free_for_s)
        return false;
    FOR_EACH (offer, a->offers)
        if (!texts_have(b->offers, *offer))
            return false;
    return true;
}

void nodes_add(struct arena *arena, struct node_list *list, struct nodes node)
{
    if (node.cpus_free == 0 || (node.mem_mib > 0 && node.mem_free_mib == 0))
        node.gpus_free = 0;
    FOR_EACH (group, *list) {
        if (alike(group, &node)) {
            group->count++;
            return;
        }
    }
    node.count = 1;
    LIST_ADD(arena, *list, node);
}

/* A job that wants all of a node's memory takes whole nodes. That is not needed if the job runs on
 * the scheduler that its script was written for, and the site does not tie memory to CPUs: the
 * script's own line then asks for the memory. */
struct resources resources_on(int64_t nodes, const char *scheduler, const struct offer *offer,
                              const struct resources *asked, const struct header_lines *lines)
{
    struct resources there =
        resources_change(asked, &lines->bases, &(struct resources){ nodes, .gpus = NONE });

    there.whole_nodes |= lines->all_memory && !asked->mem_mib && !offer->ignores_memory
                         && (!text_equal(lines->scheduler, scheduler) || offer->mem_per_cpu_mib);
    return there;
}

static int64_t time_limit(const struct offer *offer, const struct resources *asked)
{
    if (asked->time_s)
        return asked->time_s;
    int64_t usual = offer->default_time_s ? offer->default_time_s : FALLBACK_TIME_S;

    return offer->max_time_s ? MIN(usual, offer->max_time_s) : usual;
}

/* At a site where memory comes only with CPUs, a job gets enough CPUs for the memory that it
 * needs. */
int64_t offer_cpus(const struct offer *offer, const struct resources *asked)
{
    int64_t cpus = asked->cpus ? asked->cpus : asked->gpus * offer->cpus_per_gpu;

    if (offer->mem_per_cpu_mib)
        cpus = MAX(cpus, DIVIDE_UP(asked->mem_mib, offer->mem_per_cpu_mib));
    return MAX(cpus, asked->gpus * offer->min_cpus_per_gpu);
}

struct shape shape_on(int64_t nodes, const struct offer *offer, const struct resources *asked)
{
    int64_t tasks = asked->tasks ? MAX(asked->tasks, nodes) : 0;

    return (struct shape){
        .nodes = nodes,
        .gpus = asked->gpus,
        .time_s = time_limit(offer, asked),
        .tasks = tasks,
        .cpus_per_task = DIVIDE_UP(offer_cpus(offer, asked), MAX(1, tasks ? tasks : nodes)),
        .mem_per_node_mib =
            offer->mem_per_cpu_mib || offer->ignores_memory ? 0 : DIVIDE_UP(asked->mem_mib, nodes),
        .whole_nodes = asked->whole_nodes || (asked->gpus > 0 && offer->gpus_per_node),
    };
}

int64_t shape_cpus(const struct shape *shape)
{
    return (shape->tasks ? shape->tasks : shape->nodes) * MAX(1, shape->cpus_per_task);
}

struct allotment shape_request(const struct shape *shape)
{
    return (struct allotment){ shape->gpus, shape_cpus(shape),
                               shape->nodes * shape->mem_per_node_mib,
                               .whole_nodes = shape->whole_nodes };
}

struct allotment shape_allotment(const struct shape *shape)
{
    return shape->expected.cpus > 0 ? shape->expected : shape_request(shape);
}
