#include "berth/model/rate.h"

#include <string.h>
#include <strings.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "berth/model/offer.h"

#define BILLING_UNIT "billing"

const char *const combine_names[] = { "sum", "max", "gpu-plus-max", NULL };
static const char *const whole_names[] = { "exclusive", "several", "always", "never", NULL };
static const char *const rounding_names[] = { "none", "down", "up", NULL };

#define RECORD struct rate
#define SETTINGS                                                                                   \
    FIELD(cluster), FIELD(gpu), AMOUNT_FIELD(gpu_hour), AMOUNT_FIELD(cpu_hour),                    \
        FIELD(cpu_divisor), AMOUNT_FIELD(gb_hour), FIELD(combine), FIELD(whole_nodes),             \
        FIELD(rounding), FIELD(node_cpus)
const struct schema rate_schema = STRICT_SCHEMA(SETTINGS);
const struct schema full_rate_schema =
    SCHEMA(SETTINGS, FIELD(partition), FIELD(unit), FIELD(stated_by), FIELD(kept));
#undef RECORD

/* The enum value of NAME; the default, 0, if NAME is NULL. */
static int index_among(const char *const *names, const char *name)
{
    for (int index = 0; names[index]; index++)
        if (text_equal(names[index], name))
            return index;
    return 0;
}

enum combine rate_combine(const struct rate *rate)
{
    return index_among(combine_names, rate->combine);
}

enum whole_nodes rate_whole_nodes(const struct rate *rate)
{
    return index_among(whole_names, rate->whole_nodes);
}

enum rounding rate_rounding(const struct rate *rate)
{
    return index_among(rounding_names, rate->rounding);
}

static int check_among(const char *const *names, const char *name, struct error *err)
{
    return name ? enum_from_name(names, name, &(int){ 0 }, err) : 0;
}

int parse_combine(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_among(combine_names, *(const char **)out = text_lower(arena, text), err);
}

int parse_whole_nodes(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_among(whole_names, *(const char **)out = text_lower(arena, text), err);
}

int parse_rounding(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_among(rounding_names, *(const char **)out = text_lower(arena, text), err);
}

int parse_cpu_hour(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *slash = strchr(text, '/');
    struct rate *rate = out;

    if (parse_amount(arena, text_until(arena, text, "/"), &rate->cpu_hour, err) < 0)
        return -1;
    return slash ? parse_positive(arena, text_trim(arena, slash + 1), &rate->cpu_divisor, err) : 0;
}

static bool has_price(const struct rate *rate)
{
    return rate->gpu_hour != NONE || rate->cpu_hour != NONE || rate->gb_hour != NONE;
}

bool rate_says_anything(const struct rate *rate)
{
    return has_price(rate) || rate->combine || rate->whole_nodes || rate->rounding
           || rate->node_cpus;
}

static bool is_price(int64_t amount)
{
    return amount == NONE || (amount >= 0 && amount <= LIMIT_RATE * MILLION);
}

static bool is_count(int64_t count)
{
    return count >= 0 && count <= LIMIT_COUNT;
}

int rate_check(const struct rate *rate, struct error *err)
{
    if ((rate->gpu && check_name("a GPU model", rate->gpu, err) < 0)
        || (rate->unit && check_name("a unit", rate->unit, err) < 0)
        || check_among(combine_names, rate->combine, err) < 0
        || check_among(whole_names, rate->whole_nodes, err) < 0
        || check_among(rounding_names, rate->rounding, err) < 0)
        return -1;
    if (rate->partition && !is_site_word(rate->partition))
        return fail(err, ERROR_INVALID, "partition: '%.80s' must be one word", rate->partition);
    if (!is_count(rate->cpu_divisor) || !is_count(rate->node_cpus))
        return fail(err, ERROR_INVALID, "cpu_divisor and node_cpus can be at most %d", LIMIT_COUNT);
    if (!is_price(rate->gpu_hour) || !is_price(rate->cpu_hour) || !is_price(rate->gb_hour)
        || !rate_says_anything(rate))
        return fail(err, ERROR_INVALID,
                    "a rate needs a price per GPU-hour, CPU-hour or GB-hour, from 0 to %d",
                    (int)LIMIT_RATE);
    return 0;
}

int rates_check(struct rates rates, struct error *err)
{
    if (rates.count > LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "a profile can have at most %d rates", LIMIT_OFFERS);
    FOR_EACH (rate, rates) {
        if (rate_check(rate, err) < 0)
            return -1;
        if (!has_price(rate))
            return fail(err, ERROR_INVALID, "a rate needs gpu_hour, cpu_hour or gb_hour");
        for (const struct rate *other = rates.items; other < rate; other++)
            if (text_equal(other->gpu, rate->gpu) && text_equal(other->partition, rate->partition)
                && text_equal(other->unit, rate->unit))
                return fail(err, ERROR_INVALID, "two rates are for the same gpu and partition");
    }
    return 0;
}

bool unit_is_billing(const char *unit)
{
    static const char *const endings[] = { "", "s", "h", "hour", "hours", "unit", "units" };
    size_t length = strlen(BILLING_UNIT);

    if (!unit || strncasecmp(unit, BILLING_UNIT, length) != 0)
        return false;
    const char *ending = unit + length + strspn(unit + length, "-_.");

    for (size_t i = 0; i < COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

/* The usual name of a unit, for all of its spellings; NULL for a name too vague to tell the
 * unit. */
static const char *usual_name(const char *unit)
{
    static const struct {
        const char *word, *name;
    } units[] = {
        { "gpu", DEFAULT_UNIT }, { "core", "core-hours" }, { "cpu", "core-hours" },
        { "euro", "EUR" },       { "hour", NULL },         { "credit", NULL },
        { "su", NULL },
    };
    struct arena arena = { 0 };
    const char *first = text_lower(&arena, text_until(&arena, text_or(unit, ""), "-_."));
    const char *name = gpu_least_memory_gb(first) ? DEFAULT_UNIT : unit; /* "v100-hours" */

    for (size_t i = 0; i < COUNT(units); i++)
        if (texts_have(TEXTS("", "s", "h", "hours"),
                       text_or(text_after(first, units[i].word), "another")))
            name = units[i].name;
    arena_free(&arena);
    return unit_is_billing(unit) ? BILLING_UNIT : name;
}

bool units_agree(const char *a, const char *b)
{
    a = usual_name(a);
    b = usual_name(b);
    return !a || !b || strcasecmp(a, b) == 0;
}

bool unit_is_vague(const char *unit)
{
    return !usual_name(unit);
}

bool unit_is_gpu_time(const char *unit)
{
    return text_equal(usual_name(unit), DEFAULT_UNIT);
}
