#include "scheduler/slurm/settings.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"

static const char *unless_unset(const char *value)
{
    return texts_have(TEXTS("(null)", "N/A", "NONE", "UNLIMITED"), value) ? "" : value;
}

const char *slurm_config(struct arena *arena, const char *config, const char *key)
{
    const char *found = strstr(config, text_format(arena, "\n%s ", key));
    const char *value = found ? strchr(text_until(arena, found + 1, "\r\n"), '=') : NULL;

    return value ? unless_unset(text_trim(arena, value + 1)) : "";
}

const char *slurm_field(struct arena *arena, const char *line, const char *key)
{
    const char *label = text_format(arena, " %s=", key), *found = strstr(line, label);

    return found ? unless_unset(text_until(arena, found + strlen(label), " ")) : "";
}

const char *slurm_partition(struct arena *arena, const char *partitions, const char *name)
{
    const char *line = strstr(partitions, text_format(arena, "PartitionName=%s ", name));

    return line ? text_until(arena, line, "\r\n") : "";
}

static bool lists_any(struct arena *arena, const char *list, struct texts names)
{
    struct texts listed = text_words(arena, text_lower(arena, list), ",");

    FOR_EACH (name, names)
        if (texts_have(listed, text_lower(arena, *name)))
            return true;
    return false;
}

/* Where a partition has both an Allow list and a Deny list, Slurm ignores the Deny list. */
bool slurm_partition_admits(struct arena *arena, const char *partition, const char *kind,
                            struct texts names)
{
    const char *allowed = slurm_field(arena, partition, text_format(arena, "Allow%s", kind));

    if (*allowed && !text_equal(allowed, "ALL"))
        return lists_any(arena, allowed, names);
    return !lists_any(arena, slurm_field(arena, partition, text_format(arena, "Deny%s", kind)),
                      names);
}

bool slurm_mode_ends_jobs(struct arena *arena, const char *mode)
{
    return lists_any(arena, mode, TEXTS("cancel", "requeue"));
}

/* The number of NAME in a list such as "CPU=1,GRES/gpu=10", ignoring case; or 0. UNIT, unless it is
 * NULL, gets the letter after the number. */
static double item_of(struct arena *arena, const char *list, const char *name, char *unit)
{
    const char *label = text_lower(arena, text_format(arena, ",%s=", name));
    const char *found = strstr(text_lower(arena, text_format(arena, ",%s", list)), label);
    char *end;
    double number = strtod(found ? found + strlen(label) : "", &end);

    if (unit)
        *unit = *end;
    return number > 0 ? number : 0;
}

static int64_t whole(double number, int64_t limit)
{
    return (int64_t)MIN(number + 0.5, (double)limit);
}

static int64_t as_weight(double number)
{
    return whole(number * MILLION, LIMIT_RATE * MILLION);
}

/* Without weights Slurm bills the CPUs. A weight of memory without a unit is that of a MiB. */
static struct weights read_weights(struct arena *arena, const char *text, const char *flags,
                                   const char *gres)
{
    char unit;
    double memory = item_of(arena, text, "mem", &unit);
    double per_gib = unit == 'g' ? 1 : unit == 't' ? 1.0 / KIB : unit == 'k' ? MIB : KIB;
    double any = item_of(arena, text, "gres/gpu", NULL);
    double typed = gres ? item_of(arena, text, text_format(arena, "gres/gpu:%s", gres), NULL) : 0;
    enum combine combine = strstr(flags, "MAX_TRES_GRES") ? COMBINE_GPU_PLUS_MAX
                           : strstr(flags, "MAX_TRES")    ? COMBINE_MAX
                                                          : COMBINE_SUM;

    if (!*text)
        return (struct weights){ .cpu = MILLION };
    return (struct weights){ as_weight(combine == COMBINE_MAX ? MAX(any, typed) : any + typed),
                             as_weight(item_of(arena, text, "cpu", NULL)),
                             as_weight(memory * per_gib),
                             as_weight(item_of(arena, text, "node", NULL)), combine };
}

/* Reads a setting such as DefMemPerCPU, given as STEM and BASIS. The cluster's setting applies only
 * if the partition has neither the CPU form nor the Node form. */
static int64_t memory_rule(struct arena *arena, const char *config, const char *partition,
                           const char *stem, const char *basis)
{
    bool is_own = *slurm_field(arena, partition, text_format(arena, "%sCPU", stem))
                  || *slurm_field(arena, partition, text_format(arena, "%sNode", stem));
    const char *key = text_format(arena, "%s%s", stem, basis);
    const char *value =
        is_own ? slurm_field(arena, partition, key) : slurm_config(arena, config, key);
    int64_t mib;

    return read_integer(value, &mib) ? MIN(mib, LIMIT_MEM_MIB) : 0;
}

static int64_t threads_together(struct arena *arena, const char *config, const char *partition,
                                const struct slurm_node *node)
{
    const char *own = slurm_field(arena, partition, "SelectTypeParameters");
    const char *select =
        text_lower(arena, *own ? own : slurm_config(arena, config, "SelectTypeParameters"));
    int64_t units = strstr(select, "cr_socket") ? node->sockets
                    : strstr(select, "cr_cpu")  ? 0
                                                : node->cores;

    return units ? MIN(node->size.cpus / units, 4 * KIB) : 0;
}

struct site_rules slurm_rules(struct arena *arena, const char *config, const char *partition,
                              const struct slurm_node *node)
{
    const char *defaults = text_format(arena, "%s,%s", slurm_field(arena, partition, "JobDefaults"),
                                       slurm_config(arena, config, "JobDefaults"));

    return (struct site_rules){
        /* Slurm 26.05 shows OverSubscribe=EXCLUSIVE as Exclusive=NODE. */
        .whole_nodes =
            text_equal(slurm_field(arena, partition, "OverSubscribe"), "EXCLUSIVE")
            || texts_have(TEXTS("NODE", "TOPO"), slurm_field(arena, partition, "Exclusive"))
            || text_equal(slurm_config(arena, config, "SelectType"), "select/linear"),
        .threads = threads_together(arena, config, partition, node),
        .max_mem_per_cpu_mib = memory_rule(arena, config, partition, "MaxMemPer", "CPU"),
        .cpus_per_gpu = whole(item_of(arena, defaults, "DefCpuPerGPU", NULL), 4 * KIB),
        .mem_per_gpu_mib = whole(item_of(arena, defaults, "DefMemPerGPU", NULL), LIMIT_MEM_MIB),
        .mem_per_cpu_mib = memory_rule(arena, config, partition, "DefMemPer", "CPU"),
        .mem_per_node_mib = memory_rule(arena, config, partition, "DefMemPer", "Node"),
        .needs_reservation = text_equal(slurm_field(arena, partition, "ReqResv"), "YES"),
        .is_root_only = text_equal(slurm_field(arena, partition, "RootOnly"), "YES"),
        .has_weights = *partition != '\0',
        .weights = read_weights(arena, slurm_field(arena, partition, "TRESBillingWeights"),
                                slurm_config(arena, config, "PriorityFlags"), node->gres),
    };
}
