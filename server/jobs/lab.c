#include "jobs/lab.h"

#include "berth/base/clock.h"
#include "jobs/allocations.h"
#include "store/lab.h"
#include "store/rates.h"
#include "store/usage.h"

int budgets_load(struct tx *tx, struct budgets *budgets, struct error *err)
{
    struct live_sets sets = { 0 };

    if (store_budget_list(tx, budgets, err) < 0
        || (budgets->count > 0 && store_live_sets(tx, &sets, err) < 0))
        return -1;
    budget_hold_live(tx->arena, *budgets, sets);
    return 0;
}

int lab_load_as_surveyed(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err)
{
    *lab = (struct lab){ clock_now() };
    if (store_lab_agents(tx, user_id, lab, err) < 0
        || allocations_load(tx, &lab->allocations, err) < 0
        || store_rate_list(tx, &lab->rates, err) < 0)
        return -1;
    return budgets_load(tx, &lab->budgets, err);
}

int lab_load(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err)
{
    struct sent_attempts unseen;

    if (lab_load_as_surveyed(tx, user_id, lab, err) < 0
        || store_unseen_attempts(tx, lab, &unseen, err) < 0)
        return -1;
    FOR_EACH (attempt, unseen)
        lab_deduct(tx->arena, lab, attempt);
    return 0;
}
