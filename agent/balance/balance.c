#include "balance/balance.h"

#include <string.h>

#include "balance/layouts.h"
#include "balance/pattern.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "scheduler/command.h"

#define SSHARE                                                                                     \
    "sshare -P -o Account,User,GrpTRESMins,GrpTRESRaw ${SLURM_CLUSTERS:+-M $SLURM_CLUSTERS}"

/* The known balance commands, in the order in which the PATH is searched for them. A profile that
 * gives only a command's name gets the arguments here. */
static const char *const usual_commands[] = {
    "mam-balance", "gbalance",    "sbalance", "sbank balance statement",
    "mybalance",   "nci_account", "saldo -b", SSHARE,
};

/* The command line to run, or NULL for none. sshare is tried by default only where the scheduler is
 * Slurm. */
static const char *command_of(struct arena *arena, const struct profile *profile)
{
    const char *given = profile->balance.command;

    for (size_t i = 0; i < COUNT(usual_commands); i++) {
        const char *command = usual_commands[i], *name = text_until(arena, command, " ");
        bool suits = !text_equal(command, SSHARE) || text_equal(profile->scheduler, "slurm");

        if (given ? text_equal(given, name) : suits && file_find_program(arena, name))
            return command;
    }
    return text_equal(given, BALANCE_OFF) ? NULL : given;
}

static struct texts accounts_of(struct arena *arena, const struct profile *profile)
{
    struct texts accounts = { 0 };

    if (profile->balance.account)
        LIST_ADD(arena, accounts, profile->balance.account);
    FOR_EACH (offer, profile->offers) {
        if (offer->account)
            texts_add_once(arena, &accounts, offer->account);
        if (offer->default_account)
            texts_add_once(arena, &accounts, offer->default_account);
        FOR_EACH (other, offer->accounts)
            texts_add_once(arena, &accounts, *other);
    }
    return accounts;
}

int balance_read(struct arena *arena, const struct profile *profile, const char *output,
                 struct site_balances *balances, struct error *err)
{
    const struct balance_source *source = &profile->balance;
    struct texts accounts = accounts_of(arena, profile);
    const char *only = text_or(source->account, accounts.count == 1 ? accounts.items[0] : NULL);
    struct site_balances all;

    *balances = (struct site_balances){ 0 };
    if (strlen(output) > LIMIT_CHUNK)
        return fail(err, ERROR_TOO_LARGE, "the output is over %s",
                    format_bytes(arena, LIMIT_CHUNK));
    if ((source->pattern ? pattern_read(arena, source, output, &all, err)
                         : layouts_read(arena, output, &all, err))
        < 0)
        return -1;
    FOR_EACH (balance, all) {
        int64_t *amounts[] = { &balance->available, &balance->reserved, &balance->credit_limit };
        const char *account = text_or(balance->account, only);

        /* A member's other projects are not the lab's business. */
        if (account
            && (accounts.count > 0 ? !texts_find_any_case(accounts, account)
                                   : !is_site_word(account)))
            continue;
        balance->account =
            account ? text_or(texts_find_any_case(accounts, account), account) : NULL;
        balance->unit = text_or(balance->unit, source->unit);
        for (size_t i = 0; i < COUNT(amounts); i++)
            *amounts[i] /= *amounts[i] == NONE ? 1 : MAX(1, source->divide_by);
        LIST_ADD(arena, *balances, *balance);
    }
    if (balances->count > 0)
        return 0;
    return fail(err, ERROR_NOT_FOUND, "the output has no limit or balance%s%.500s",
                accounts.count > 0 ? " for " : "", texts_join(arena, accounts, ", "));
}

static int ask(struct arena *arena, const struct profile *profile, const char *command,
               struct balance_report *report, struct error *err)
{
    struct process_result result;

    if (scheduler_run(arena, profile, TEXTS("/bin/sh", "-c", command), &result, err) < 0) {
        report->problem = "the command did not answer";
        return -1;
    }
    if (result.status != 0) {
        report->problem = text_format(
            arena, "the command failed with exit status %d; `berth-agent check` there says more",
            result.status);
        return fail(err, ERROR_UNAVAILABLE, "%s", scheduler_error_text(arena, "it", &result));
    }
    if (balance_read(arena, profile, result.out, &report->figures, err) < 0) {
        report->problem = text_copy(arena, err->text);
        return -1;
    }
    return 1;
}

int balance_ask(struct arena *arena, const struct profile *profile, struct balance_report *report,
                struct error *err)
{
    const char *command = command_of(arena, profile);

    *report = (struct balance_report){ 0 };
    if (!command || ask(arena, profile, command, report, err) > 0)
        return 1;
    if (profile->balance.command || !text_equal(command, SSHARE))
        return fail_within(err, "`%s`", command);

    /* sshare was only tried by default, so its failure is not reported: most sites keep no limit
     * there, or have no accounts at all. */
    report->problem = NULL;
    return err->kind == ERROR_NOT_FOUND;
}

void balance_check(struct arena *arena, const struct profile *profile,
                   struct check_results *results)
{
    struct balance_report report;
    struct error err;

    if (balance_ask(arena, profile, &report, &err) < 0)
        check_results_add(
            arena, results,
            (struct finding){ "balance", FINDING_WARNING,
                              text_format(arena, "cannot read the site's balance: %s", err.text),
                              "correct `balance` in the profile, or set it to " BALANCE_OFF });
    FOR_EACH (balance, report.figures) {
        const char *detail =
            text_format(arena, "The site's balance%s%s: %s%s%s", balance->account ? " for " : "",
                        text_or(balance->account, ""), format_amount(arena, balance->available),
                        balance->unit ? " " : "", text_or(balance->unit, ""));

        check_results_add(arena, results, (struct finding){ "balance", FINDING_OK, detail });
    }
}
