/* A job runs under one association and one QoS, and its partition may have a QoS too. If several of
 * these set the same limit, Slurm takes the first of: the partition's QoS, the job's QoS (these two
 * swap with OverPartQOS), and the association. The Grp limits of all parent accounts apply as
 * well. */
#include "scheduler/slurm/accounts.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "scheduler/slurm/jobs.h"
#include "scheduler/slurm/settings.h"

#define DEEPEST_TREE 32

/* Reading. */

/* The default account is the last line that is a single word. That skips a site wrapper's
 * banner. */
void slurm_read_user(struct arena *arena, const char *output, struct slurm_accounts *accounts)
{
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines)
        accounts->usual = is_site_word(*line) ? *line : accounts->usual;
}

void slurm_read_associations(struct arena *arena, const char *output, bool of_user,
                             struct slurm_accounts *accounts)
{
    enum {
        ACCOUNT,
        USER,
        PARENT,
        PARTITION,
        DEFAULT_QOS,
        QOS,
        TIME,
        JOB,
        GROUP,
        USERS_JOBS,
        GROUPS_JOBS,
        USERS_RUNS,
        GROUPS_RUNS,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');
        const char **field = fields.items;

        if (fields.count == FIELDS && is_site_word(field[ACCOUNT]) && of_user == !!*field[USER])
            LIST_ADD(arena, accounts->associations,
                     { field[ACCOUNT],
                       field[PARENT],
                       field[PARTITION],
                       field[DEFAULT_QOS],
                       of_user,
                       text_words(arena, field[QOS], ","),
                       { field[TIME], field[JOB], field[GROUP], "", "", "", field[USERS_JOBS],
                         field[GROUPS_JOBS], field[USERS_RUNS], field[GROUPS_RUNS] } });
    }
}

void slurm_read_qos(struct arena *arena, const char *output, struct slurm_accounts *accounts)
{
    enum {
        NAME,
        FACTOR,
        PREEMPTS,
        MODE,
        FLAGS,
        LIMITS,
        FIELDS = LIMITS + SLURM_LIMITS
    };
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');
        const char **field = fields.items;
        int64_t factor;

        if (fields.count != FIELDS || !is_site_word(field[NAME]))
            continue;
        if (!read_amount(arena, field[FACTOR], '.', &factor) || !is_surcharge(factor - MILLION))
            factor = MILLION;
        LIST_ADD(arena, accounts->qos,
                 { field[NAME], field[MODE], factor - MILLION,
                   text_words(arena, field[PREEMPTS], ","), text_words(arena, field[FLAGS], ",") });
        memcpy(LIST_LAST(accounts->qos)->limits, field + LIMITS, SLURM_LIMITS * sizeof *field);
    }
}

/* The association of the account that ASSOCIATION lies under, or NULL. */
static const struct slurm_association *above(const struct slurm_accounts *accounts,
                                             const struct slurm_association *association)
{
    const char *name = association->is_users ? association->account : association->parent;

    FOR_EACH (other, accounts->associations)
        if (!other->is_users && text_equal(other->account, name))
            return other;
    return NULL;
}

struct texts slurm_unread_accounts(struct arena *arena, const struct slurm_accounts *accounts)
{
    struct texts names = { 0 };

    FOR_EACH (association, accounts->associations) {
        const char *name = association->is_users ? association->account : association->parent;

        if (is_site_word(name) && !above(accounts, association))
            texts_add_once(arena, &names, name);
    }
    return names;
}

/* Limits. */

/* One way for the user to submit to one partition: under one association and its QoS. */
struct access {
    struct arena *arena;
    const struct slurm_accounts *accounts;
    const char *config, *partition;
    const struct offer *offer;
    bool enforces_limits;
    const struct slurm_association *association;
    const struct slurm_qos *qos[2]; /* in the order in which they count; either can be NULL */
};

/* The number after ITEM in a list of TRES, or TEXT as a number if ITEM is NULL; or NONE. Memory is
 * in MiB. */
static int64_t number_in(const char *text, const char *item)
{
    for (const char *at = text; *at; at += strcspn(at, ","), at += *at == ',') {
        const char *digits = item ? text_after(at, item) : at;
        char *unit;

        if (!digits || *digits < '0' || *digits > '9')
            continue;
        double number = strtod(digits, &unit);
        double times = *unit == 'G' || *unit == 'K' ? KIB : *unit == 'T' ? MIB : 1;

        return (int64_t)MIN(number * times, (double)LIMIT_MEM_MIB);
    }
    return NONE;
}

static int64_t lower(int64_t a, int64_t b)
{
    return a == NONE ? b : b == NONE ? a : MIN(a, b);
}

static int64_t read_limit(const struct access *access, const char *const *limits,
                          enum slurm_limit kind, const char *item)
{
    if (kind == LIMIT_OF_TIME)
        return *limits[kind] ? slurm_seconds(access->arena, limits[kind]) : NONE;
    return number_in(limits[kind], item);
}

static int64_t limit_of(const struct access *access, enum slurm_limit kind, const char *item)
{
    const struct slurm_association *association = access->association;
    bool is_groups =
        kind == LIMIT_OF_GROUP || kind == LIMIT_OF_GROUPS_JOBS || kind == LIMIT_OF_GROUPS_RUNS;
    int64_t limit = NONE;

    for (size_t i = 0; i < COUNT(access->qos) && limit == NONE; i++)
        limit = access->qos[i] ? read_limit(access, access->qos[i]->limits, kind, item) : NONE;
    if (limit != NONE || !access->enforces_limits)
        return access->enforces_limits ? limit : NONE;
    for (int depth = 0; association && depth < (is_groups ? DEEPEST_TREE : 1); depth++) {
        limit = lower(limit, read_limit(access, association->limits, kind, item));
        association = above(access->accounts, association);
    }
    return limit;
}

/* The most of ITEM that all of the user's jobs may use at once; or with ONE_JOB, a single job. */
static int64_t most_of(const struct access *access, const char *item, bool one_job)
{
    int64_t most = NONE;

    for (int kind = one_job ? LIMIT_OF_JOB : LIMIT_OF_GROUP; kind <= LIMIT_OF_ACCOUNT; kind++)
        most = lower(most, limit_of(access, kind, item));
    return most;
}

static int64_t most_gpus(const struct access *access, bool one_job)
{
    const char *typed =
        text_format(access->arena, "gres/gpu:%s=", text_or(access->offer->gres, ""));

    return lower(most_of(access, "gres/gpu=", one_job), most_of(access, typed, one_job));
}

/* Choosing. */

static const struct slurm_qos *find_qos(const struct slurm_accounts *accounts, const char *name)
{
    FOR_EACH (qos, accounts->qos)
        if (text_equal(qos->name, name))
            return qos;
    return NULL;
}

static bool is_preemptible(const struct access *access, const struct slurm_qos *qos)
{
    struct arena *arena = access->arena;
    bool is_within = strstr(qos->preempt_mode, "within"); /* its jobs pre-empt each other */
    bool has_own_mode = !texts_have(TEXTS("", "cluster", "within"), qos->preempt_mode);
    const char *mode =
        has_own_mode ? qos->preempt_mode : slurm_config(arena, access->config, "PreemptMode");
    bool can_be_preempted = is_within;

    FOR_EACH (other, access->accounts->qos)
        can_be_preempted |= texts_have(other->preempts, qos->name);
    return can_be_preempted && slurm_mode_ends_jobs(arena, mode)
           && text_equal(slurm_config(arena, access->config, "PreemptType"), "preempt/qos");
}

/* A site disables an account or a QoS by allowing it 0 jobs. */
static bool is_disabled(const struct access *access)
{
    for (int kind = LIMIT_OF_USERS_JOBS; kind <= LIMIT_OF_GROUPS_RUNS; kind++)
        if (limit_of(access, kind, NULL) == 0)
            return true;
    return false;
}

/* Fills in QOS with the limits of a job that has the QoS NAME, and returns false if no job can run
 * with it. USER_GPUS gets the most GPUs that the user may use at once under it, or NONE. */
static bool describe_qos(struct access access, const char *name, struct qos *qos,
                         int64_t *user_gpus)
{
    struct arena *arena = access.arena;
    const struct slurm_qos *own = find_qos(access.accounts, name);
    struct texts flags = own ? own->flags : (struct texts){ 0 };
    bool goes_first = texts_have(flags, "OverPartQOS");
    int64_t time_s = access.offer->max_time_s;
    int64_t nodes = number_in(slurm_field(arena, access.partition, "MaxNodes"), NULL);

    access.qos[!goes_first] = own;
    access.qos[goes_first] = find_qos(access.accounts, slurm_field(arena, access.partition, "QoS"));
    time_s = lower(limit_of(&access, LIMIT_OF_TIME, NULL),
                   time_s && !texts_have(flags, "PartitionTimeLimit") ? time_s : NONE);
    nodes = lower(most_of(&access, "node=", true),
                  texts_have(flags, "PartitionMaxNodes") ? NONE : nodes);
    int64_t gpus = most_gpus(&access, true), cpus = most_of(&access, "cpu=", true);
    int64_t least_gpus = limit_of(&access, LEAST_OF_JOB, "gres/gpu=");

    int64_t least_nodes = texts_have(flags, "PartitionMinNodes")
                              ? NONE
                              : number_in(slurm_field(arena, access.partition, "MinNodes"), NULL);
    int64_t least_cpus = limit_of(&access, LEAST_OF_JOB, "cpu=");
    int64_t qos_nodes = limit_of(&access, LEAST_OF_JOB, "node=");
    int64_t memory = most_of(&access, "mem=", true);

    *user_gpus = most_gpus(&access, false);
    *qos = (struct qos){
        .name = name,
        .max_time_s = MAX(0, time_s),
        .min_gpus = MAX(0, least_gpus),
        .max_gpus = MAX(0, gpus),
        .min_cpus = MAX(0, least_cpus),
        .max_cpus = MAX(0, cpus),
        .min_nodes = MAX(0, MAX(least_nodes, qos_nodes)),
        .max_nodes = MAX(0, nodes),
        .max_mem_mib = MAX(0, memory),
        .preemptible = own && is_preemptible(&access, own),
        .needs_reservation = texts_have(flags, "RequiresReservation"),
        .surcharge = own ? own->surcharge : 0,
    };
    return (access.offer->gpu ? gpus != 0 : least_gpus <= 0) && cpus != 0 && nodes != 0
           && !is_disabled(&access);
}

/* The association's default QoS, as Slurm chooses it. */
static const char *default_qos(const struct slurm_association *association)
{
    if (*association->default_qos)
        return association->default_qos;
    return association->qos.count == 1 ? association->qos.items[0] : "normal";
}

/* Adds QOS to LIST, which it keeps in order of preference. The cheapest QoS comes first. At equal
 * cost the default QoS (USUAL) leads, and then the QoS with the shortest time limit, since sites
 * give fewer resources to long jobs. */
static void insert_qos(struct arena *arena, struct qos_list *list, struct qos qos,
                       const char *usual)
{
    LIST_ADD(arena, *list, qos);
    for (struct qos *at = LIST_LAST(*list); at > list->items; at--) {
        const struct qos *before = at - 1;
        bool is_shorter =
            qos.max_time_s && (!before->max_time_s || qos.max_time_s < before->max_time_s);

        if (qos.surcharge != before->surcharge ? qos.surcharge > before->surcharge
                                               : !is_shorter || text_equal(before->name, usual))
            break;
        at[0] = at[-1];
        at[-1] = qos;
    }
}

/* The QoS that the association may use in the partition. Also notes those that the partition bars,
 * and raises the offer's max_gpus to what the usable QoS allow, with INT64_MAX for no limit. */
static struct qos_list usable_qos(const struct access *access, struct offer *offer)
{
    struct arena *arena = access->arena;
    const char *usual = default_qos(access->association);
    struct qos_list usable = { 0 };
    struct texts names = { 0 };

    if (access->association->qos.count == 0 || texts_have(access->association->qos, usual))
        LIST_ADD(arena, names, usual);
    FOR_EACH (name, access->association->qos)
        texts_add_once(arena, &names, *name);
    FOR_EACH (name, names) {
        struct qos qos;
        int64_t user_gpus;

        if (!is_site_word(*name)
            || !slurm_partition_admits(arena, access->partition, "Qos", TEXTS(*name))) {
            texts_add_once(arena, &offer->rules.barred_qos, *name);
        } else if (describe_qos(*access, *name, &qos, &user_gpus)) {
            insert_qos(arena, &usable, qos, usual);
            offer->max_gpus = MAX(offer->max_gpus, user_gpus == NONE ? INT64_MAX : user_gpus);
        }
    }
    return usable;
}

/* Since Slurm 23.02, a partition that lists an account means those under it too. */
static bool admits_account(const struct access *access)
{
    const char *version = slurm_config(access->arena, access->config, "SLURM_VERSION");
    const struct slurm_association *association = access->association;
    int levels = !*version || strtol(version, NULL, 10) >= 23 ? DEEPEST_TREE : 1;
    struct texts names = { 0 };

    for (; association && levels > 0; levels--) {
        LIST_ADD(access->arena, names, association->account);
        if (!association->is_users)
            LIST_ADD(access->arena, names, association->parent);
        association = above(access->accounts, association);
    }
    return slurm_partition_admits(access->arena, access->partition, "Accounts", names);
}

/* Whether the association is the user's for this partition. An association that names the partition
 * overrides the same account's general association. */
static bool applies(const struct access *access)
{
    const struct slurm_association *association = access->association;
    const char *partition = text_lower(access->arena, access->offer->partition);

    if (!association->is_users || *association->partition)
        return association->is_users
               && text_equal(text_lower(access->arena, association->partition), partition);
    FOR_EACH (other, access->accounts->associations)
        if (text_equal(other->account, association->account)
            && text_equal(text_lower(access->arena, other->partition), partition))
            return false;
    return true;
}

/* Accounts whose QoS and limits are all equal share their entries in the offer. */
struct qos_group {
    struct qos_list qos;
    struct texts accounts;
};

struct qos_groups {
    LIST_OF(struct qos_group);
};

static void add_to_group(struct arena *arena, struct qos_groups *groups, struct qos_list qos,
                         const char *account)
{
    FOR_EACH (group, *groups) {
        bool is_same = group->qos.count == qos.count;

        for (size_t i = 0; is_same && i < qos.count; i++)
            is_same = record_equal(&qos_schema, &group->qos.items[i], &qos.items[i]);
        if (is_same) {
            LIST_ADD(arena, group->accounts, account);
            return;
        }
    }
    LIST_ADD(arena, *groups, { qos });
    LIST_ADD(arena, LIST_LAST(*groups)->accounts, account);
}

static void take_qos(struct arena *arena, struct qos_groups groups, struct offer *offer)
{
    bool is_unlimited = false, is_safe = false;

    offer->max_time_s = 0;
    FOR_EACH (group, groups) {
        FOR_EACH (qos, group->qos) {
            qos->accounts = groups.count > 1 ? group->accounts : (struct texts){ 0 };
            LIST_ADD(arena, offer->qos, *qos);
            offer->max_time_s = MAX(offer->max_time_s, qos->max_time_s);
            is_unlimited |= !qos->max_time_s;
            is_safe |= !qos->preemptible;
        }
    }
    offer->max_time_s = is_unlimited ? 0 : offer->max_time_s;
    offer->max_gpus = offer->gpu && offer->max_gpus <= LIMIT_COUNT ? offer->max_gpus : 0;
    offer->preemptible |= !is_safe;
}

/* Chooses the account that pays: the user's default if the partition admits it, or else the only
 * admitted account. Otherwise each job must name one of those in offer->accounts. */
static void take_accounts(struct arena *arena, const struct slurm_accounts *accounts,
                          struct texts admitted, struct offer *offer)
{
    bool has_others = false, has_usual = texts_have(admitted, accounts->usual);

    FOR_EACH (association, accounts->associations)
        has_others |= association->is_users && !text_equal(association->account, admitted.items[0]);
    const char *payer = has_usual             ? accounts->usual
                        : admitted.count == 1 ? admitted.items[0]
                                              : NULL;

    *(has_others ? &offer->default_account : &offer->account) = payer;
    offer->needs_account = has_others && !has_usual;
    FOR_EACH (account, admitted)
        if (!text_equal(*account, payer))
            LIST_ADD(arena, offer->accounts, *account);
}

/* Without sacctmgr the user's QoS are unknown. If the partition bars "normal", the offer gets the
 * QoS in the partition's AllowQos. */
static void guess_qos(struct arena *arena, const char *partition, struct offer *offer)
{
    struct texts allowed = text_words(arena, slurm_field(arena, partition, "AllowQos"), ",");

    FOR_EACH (name, allowed)
        if (is_site_word(*name)
            && !slurm_partition_admits(arena, partition, "Qos", TEXTS("normal")))
            LIST_ADD(arena, offer->qos, { *name });
}

bool slurm_admit(struct arena *arena, const struct slurm_accounts *accounts, const char *config,
                 const char *partition, struct offer *offer)
{
    const char *enforced = slurm_config(arena, config, "AccountingStorageEnforce");
    struct access access = { arena,     accounts, config,
                             partition, offer,    !*config || strstr(enforced, "limits") };
    struct qos_groups groups = { 0 };
    struct texts admitted = { 0 };

    if (accounts->associations.count == 0) {
        guess_qos(arena, partition, offer);
        return true;
    }
    FOR_EACH (association, accounts->associations) {
        access.association = association;
        struct qos_list qos = applies(&access) && admits_account(&access)
                                  ? usable_qos(&access, offer)
                                  : (struct qos_list){ 0 };

        if (qos.count == 0 || texts_have(admitted, association->account))
            continue;
        if (!offer->rules.qos || text_equal(association->account, accounts->usual))
            offer->rules.qos = default_qos(association);
        LIST_ADD(arena, admitted, association->account);
        add_to_group(arena, &groups, qos, association->account);
    }
    if (admitted.count == 0)
        return false;
    take_qos(arena, groups, offer);
    take_accounts(arena, accounts, admitted, offer);
    return true;
}
