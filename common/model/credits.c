#include "berth/model/credits.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/offer.h"

const char *const period_names[] = { "total", "month", NULL };
const char *const grouping_names[] = { "user", "project", "cluster", "gpu", "month", NULL };

static const char *const outlook_names[] = { "unknown",  "not-started",    "expired", "used-up",
                                             "runs-out", "expires-unused", "lasts",   NULL };

#define RECORD struct period_details
const struct schema period_details_schema =
    SCHEMA(AMOUNT_FIELD(debt), AMOUNT_FIELD(adjustments), AMOUNT_FIELD(written_off));
#undef RECORD

#define RECORD struct balance
const struct schema balance_schema = SCHEMA(
    FIELD(cluster), FIELD(account), FIELD(unit), AMOUNT_FIELD(granted), AMOUNT_FIELD(spent),
    AMOUNT_FIELD(held), AMOUNT_FIELD(available), AMOUNT_FIELD(overdraft), TIME_FIELD(starts),
    TIME_FIELD(expires), FIELD(renew), AMOUNT_FIELD(site_balance), TIME_FIELD(site_balance_at),
    AMOUNT_FIELD(difference), AMOUNT_FIELD(burn_per_day), TIME_FIELD(runs_out),
    AMOUNT_FIELD(expires_unused), FIELD(warnings), AMOUNT_FIELD(renew_amount),
    TIME_FIELD(renewed_at), RECORD_FIELD(period, period_details_schema), AMOUNT_FIELD(usable),
    FIELD(limited_by_site), ENUM_FIELD(outlook, outlook_names), AMOUNT_FIELD(unspent));
#undef RECORD

#define RECORD struct grant
const struct schema grant_schema = STRICT_SCHEMA(
    FIELD(cluster), FIELD(account), FIELD(unit), AMOUNT_FIELD(amount), TIME_FIELD(starts),
    TIME_FIELD(expires), AMOUNT_FIELD(overdraft), FIELD(renew), FIELD(zone));
#undef RECORD

#define RECORD struct allocation_key
const struct schema allocation_key_schema = STRICT_SCHEMA(FIELD(cluster), FIELD(account));
#undef RECORD

#define RECORD struct rate_key
const struct schema rate_key_schema = STRICT_SCHEMA(FIELD(cluster), FIELD(gpu));
#undef RECORD

#define RECORD struct entry_view
const struct schema entry_view_schema = SCHEMA(
    FIELD(id), TIME_FIELD(at), FIELD(cluster), FIELD(account), FIELD(kind), AMOUNT_FIELD(amount),
    FIELD(unit), MAYBE_FIELD(job), FIELD(user), FIELD(note), FIELD(category));
#undef RECORD

#define RECORD struct statement
const struct schema statement_schema =
    SCHEMA(FIELD(cluster), FIELD(account), FIELD(unit), AMOUNT_FIELD(opening),
           AMOUNT_FIELD(granted), AMOUNT_FIELD(adjusted), AMOUNT_FIELD(charged),
           AMOUNT_FIELD(written_off), AMOUNT_FIELD(closing), AMOUNT_FIELD(used));
#undef RECORD

#define RECORD struct day_view
const struct schema day_view_schema =
    SCHEMA(FIELD(day), AMOUNT_FIELD(granted), AMOUNT_FIELD(spent));
#undef RECORD

#define RECORD struct site_balance
const struct schema site_balance_schema =
    SCHEMA(FIELD(account), FIELD(unit), AMOUNT_FIELD(available), AMOUNT_FIELD(reserved),
           AMOUNT_FIELD(credit_limit));
#undef RECORD

#define RECORD struct balance_report
const struct schema balance_report_schema =
    SCHEMA(LIST_FIELD(figures, site_balance_schema), FIELD(problem));
#undef RECORD

#define RECORD struct budget
#define SETTINGS FIELD(user), FIELD(project), ENUM_FIELD(per, period_names), AMOUNT_FIELD(gpu_hours)
const struct schema new_budget_schema = STRICT_SCHEMA(SETTINGS);
const struct schema budget_schema =
    SCHEMA(SETTINGS, AMOUNT_FIELD(used), AMOUNT_FIELD(held), AMOUNT_FIELD(available));
#undef RECORD

#define RECORD struct cost
static const struct schema cost_schema = SCHEMA(FIELD(unit), AMOUNT_FIELD(amount));
#undef RECORD

#define RECORD struct usage
const struct schema usage_schema =
    SCHEMA(FIELD(key), AMOUNT_FIELD(gpu_hours), AMOUNT_FIELD(idle_gpu_hours),
           LIST_FIELD(costs, cost_schema));
#undef RECORD

#define RECORD struct usage_report
const struct schema usage_report_schema =
    SCHEMA(LIST_FIELD(rows, usage_schema), RECORD_FIELD(total, usage_schema));
#undef RECORD

int parse_allocation(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct allocation_key *key = out;
    const char *slash = strchr(text, '/');

    *key = (struct allocation_key){ text_until(arena, text, "/"), slash ? slash + 1 : NULL };
    if (check_name("a cluster's name", key->cluster, err) < 0)
        return -1;
    return key->account ? check_name("an account", key->account, err) : 0;
}

const char *format_allocation(struct arena *arena, struct allocation_key key)
{
    return key.account ? text_format(arena, "%s/%s", key.cluster, key.account) : key.cluster;
}

int parse_renewal(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const names[] = { "month", "quarter", "year", "never", NULL };

    return enum_from_name(names, *(const char **)out = text_lower(arena, text), &(int){ 0 }, err);
}

int parse_period(struct arena *arena, const char *text, void *out, struct error *err)
{
    return enum_from_name(period_names, text_lower(arena, text), out, err);
}

int parse_grouping(struct arena *arena, const char *text, void *out, struct error *err)
{
    return enum_from_name(grouping_names, text_lower(arena, text), out, err);
}

int balance_report_check(const struct balance_report *report, struct error *err)
{
    if (report->figures.count > LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "at most %d balances can be reported", LIMIT_OFFERS);
    if (report->problem && strlen(report->problem) > LIMIT_REASON)
        return fail(err, ERROR_TOO_LARGE, "a problem can have at most %d bytes", LIMIT_REASON);
    FOR_EACH (balance, report->figures) {
        if (balance->available == NONE || (balance->account && !is_site_word(balance->account)))
            return fail(err, ERROR_INVALID,
                        "a balance needs an amount, and an account of one word");
        if (balance->unit && check_name("a unit", balance->unit, err) < 0)
            return -1;
    }
    return 0;
}
