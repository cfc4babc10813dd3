/* Each layout has a reader, listed in layouts_read(). Every reader is tried on each line of the
 * output in turn. It returns 0 if its layout does not start at that line. Otherwise it reads on
 * from there, and returns 1, or -1 on an error. */
#include "balance/layouts.h"

#include <string.h>

#include "berth/base/limits.h"

#define CORE_HOURS "core-hours"

/* The current line of the output, and the balances that have been read so far. */
struct cursor {
    struct arena *arena;
    struct texts lines;
    size_t at;
    struct site_balances *balances;
};

static const char *this_line(const struct cursor *cursor)
{
    return cursor->lines.items[cursor->at];
}

static bool next_line(struct cursor *cursor)
{
    return ++cursor->at < cursor->lines.count;
}

/* The words of the current line, without a table's bars and the star that marks one's own row. */
static struct texts words_of(const struct cursor *cursor)
{
    return text_words(cursor->arena, this_line(cursor), BLANKS "|*");
}

static struct texts fields_of(const struct cursor *cursor)
{
    struct texts fields = text_split(cursor->arena, this_line(cursor), '|');

    FOR_EACH (field, fields)
        *field = text_trim(cursor->arena, *field);
    return fields;
}

/* The index of TEXT in TEXTS, or -1. */
static int index_of(struct texts texts, const char *text)
{
    FOR_EACH (item, texts)
        if (text_equal(*item, text))
            return (int)(item - texts.items);
    return -1;
}

/* The item at INDEX, or "" if INDEX is out of range. */
static const char *item(struct texts texts, int index)
{
    return index >= 0 && (size_t)index < texts.count ? texts.items[index] : "";
}

/* TEXT as an amount, or NONE. */
static int64_t number(const struct cursor *cursor, const char *text)
{
    int64_t amount;

    return read_amount(cursor->arena, text, '.', &amount) ? amount : NONE;
}

static int64_t minus(int64_t amount, int64_t used)
{
    return amount == NONE || used == NONE ? NONE : amount - used;
}

static int unreadable(const struct cursor *cursor, struct error *err)
{
    return fail(err, ERROR_INVALID, "line %zu of the output lacks a figure that it should have",
                MIN(cursor->at + 1, cursor->lines.count));
}

static int add(struct cursor *cursor, struct site_balance balance, struct error *err)
{
    if (balance.available == NONE)
        return unreadable(cursor, err);
    if (cursor->balances->count == LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "the output has over %d balances", LIMIT_OFFERS);
    LIST_ADD(cursor->arena, *cursor->balances, balance);
    return 1;
}

static int add_plain(struct cursor *cursor, const char *account, const char *unit,
                     int64_t available, struct error *err)
{
    return add(cursor, (struct site_balance){ account, unit, available, NONE, NONE }, err);
}

static struct site_balance *balance_of(const struct cursor *cursor, const char *account)
{
    FOR_EACH (balance, *cursor->balances)
        if (text_equal(balance->account, account))
            return balance;
    return NULL;
}

/* Gold and MAM. */

static int64_t plus(int64_t a, int64_t b)
{
    return a == NONE || b == NONE
               ? NONE
               : MAX(-LIMIT_AMOUNT * MILLION, MIN(a + b, LIMIT_AMOUNT * MILLION));
}

/* An account can have several funds, and all of them pay for its jobs. */
static int add_fund(struct cursor *cursor, struct site_balance fund, struct error *err)
{
    struct site_balance *balance = balance_of(cursor, fund.account);

    if (!balance || fund.available == NONE)
        return add(cursor, fund, err);
    balance->available = plus(balance->available, fund.available);
    balance->reserved = plus(balance->reserved, fund.reserved);
    balance->credit_limit = plus(balance->credit_limit, fund.credit_limit);
    return 1;
}

/* The amount in ROW under the column TITLE, or NONE. A fund's name can have spaces, or be empty, so
 * the columns after "Name" are counted from the right. */
static int64_t fund_cell(const struct cursor *cursor, struct texts titles, struct texts row,
                         const char *title)
{
    int index = index_of(titles, title);

    if (index > index_of(titles, "Name"))
        index += (int)row.count - (int)titles.count;
    return texts_have(titles, title) ? number(cursor, item(row, index)) : NONE;
}

/* "Balance" means one thing in Gold and another in MAM, so only "Available" is read. */
static int read_funds(struct cursor *cursor, struct error *err)
{
    bool is_raw = strchr(this_line(cursor), '|') != NULL;
    struct texts titles = is_raw ? fields_of(cursor) : words_of(cursor);
    int name = index_of(titles, "Name");

    if (name < 0 || !texts_have(titles, "Available"))
        return 0;
    while (next_line(cursor)) {
        struct texts row = is_raw ? fields_of(cursor) : words_of(cursor);
        bool has_name = row.count >= titles.count && *item(row, name);
        bool is_fund = texts_have(titles, "Id")
                           ? text_made_of(item(row, index_of(titles, "Id")), DIGITS)
                           : fund_cell(cursor, titles, row, "Available") != NONE;
        struct site_balance fund = {
            .account = has_name ? text_until(cursor->arena, item(row, name), " ") : NULL,
            .available = fund_cell(cursor, titles, row, "Available"),
            .reserved = fund_cell(cursor, titles, row, "Reserved"),
            .credit_limit = fund_cell(cursor, titles, row, "CreditLimit"),
        };

        /* A row that was cut short has as few words as a row without a name. But the row that was
         * cut short has a name, and not a number, in the column of names. */
        if (!has_name && (row.count + 1 < titles.count || number(cursor, item(row, name)) == NONE))
            fund.available = is_raw && row.count == titles.count ? fund.available : NONE;
        if (is_fund && add_fund(cursor, fund, err) < 0)
            return -1;
    }
    return cursor->balances->count > 0 ? 1 : unreadable(cursor, err);
}

/* Reads funds that come without a line of titles: "12|speech|Account=speech,Machine=a|1250.40". */
static int read_raw_funds(struct cursor *cursor, struct error *err)
{
    do {
        struct texts row = fields_of(cursor);

        for (size_t i = 0; i + 1 < row.count; i++) {
            const char *constraint = strstr(row.items[i], "Account=");
            struct site_balance fund = { NULL, NULL, number(cursor, row.items[i + 1]), NONE, NONE };

            if (!constraint)
                continue;
            fund.account = text_until(cursor->arena, strchr(constraint, '=') + 1, ",");
            if (add_fund(cursor, fund, err) < 0)
                return -1;
        }
    } while (cursor->balances->count > 0 && next_line(cursor));
    return cursor->balances->count > 0;
}

static int read_total(struct cursor *cursor, struct error *err)
{
    if (!strstr(this_line(cursor), "The account balance is "))
        return 0;
    struct texts words = words_of(cursor);

    return add_plain(cursor, NULL, NULL, number(cursor, item(words, index_of(words, "is") + 1)),
                     err);
}

/* Slurm. */

/* The value of NAME in "cpu=6,gres/gpu=5", or NULL. */
static const char *resource(const struct cursor *cursor, const char *list, const char *name)
{
    struct texts pairs = text_words(cursor->arena, list, ",");

    FOR_EACH (pair, pairs)
        if (text_equal(text_until(cursor->arena, *pair, "="), name))
            return text_or(text_after(*pair + strlen(name), "="), "");
    return NULL;
}

/* The TRES that limits GPUs: "gres/gpu", or a typed one such as "gres/gpu:a100" if that is the only
 * GPU limit. */
static const char *gpu_resource(const struct cursor *cursor, const char *limits)
{
    const char *first = strstr(limits, "gres/gpu:");

    return first && !resource(cursor, limits, "gres/gpu") && !strstr(first + 1, "gres/gpu:")
               ? text_until(cursor->arena, first, "=")
               : "gres/gpu";
}

static int add_limits(struct cursor *cursor, const char *account, const char *limits,
                      const char *usage, struct error *err)
{
    const struct {
        const char *name, *unit;
    } counted[] = {
        { gpu_resource(cursor, limits), DEFAULT_UNIT },
        { "cpu", CORE_HOURS },
        { "billing", NULL },
    };

    for (size_t i = 0; i < COUNT(counted); i++) {
        const char *limit = resource(cursor, limits, counted[i].name);
        const char *used = text_or(resource(cursor, usage, counted[i].name), "");
        int64_t minutes = minus(number(cursor, text_or(limit, "")), number(cursor, used));

        if (limit
            && add_plain(cursor, account, counted[i].unit, minutes == NONE ? NONE : minutes / 60,
                         err)
                   < 0)
            return -1;
    }
    return 0;
}

static int read_sshare(struct cursor *cursor, struct error *err)
{
    struct texts titles = fields_of(cursor);
    int account = index_of(titles, "Account"), user = index_of(titles, "User");
    int limits = index_of(titles, "GrpTRESMins"), usage = index_of(titles, "GrpTRESRaw");

    if (account < 0 || limits < 0 || usage < 0)
        return 0;
    while (next_line(cursor)) {
        struct texts row = fields_of(cursor);

        if (row.count > 1 && !*item(row, user)
            && add_limits(cursor, item(row, account), item(row, limits), item(row, usage), err) < 0)
            return -1;
    }
    return 1;
}

/* MARCC's usage decays, so what is left is the shares less what was used recently. */
static int read_sbalance_boxes(struct cursor *cursor, struct error *err)
{
    const char *project = NULL;
    int64_t shares = NONE;

    if (!strstr(this_line(cursor), "Project: ") || !strchr(this_line(cursor), '|'))
        return 0;
    do {
        struct texts words = words_of(cursor);
        int64_t hours = number(cursor, item(words, 0));

        if (texts_have(words, "Project:")) {
            if (project)
                return unreadable(cursor, err);
            project = item(words, index_of(words, "Project:") + 1);
            shares = NONE;
        } else if (text_equal(item(words, 1), "shares")) {
            shares = hours;
        } else if (project && text_equal(item(words, 2), "recently")) {
            if (add_plain(cursor, project, CORE_HOURS, minus(shares, hours), err) < 0)
                return -1;
            project = NULL;
        }
    } while (next_line(cursor));
    return project ? unreadable(cursor, err) : 1;
}

static int read_sbalance_table(struct cursor *cursor, struct error *err)
{
    struct texts titles = words_of(cursor);
    int granted = index_of(titles, "Allocation(h)"), used = index_of(titles, "Used(h)");

    if (granted < 0 || used < 0)
        return 0;
    while (next_line(cursor)) {
        struct texts row = words_of(cursor);
        int64_t left = minus(number(cursor, item(row, granted)), number(cursor, item(row, used)));

        if (strchr(this_line(cursor), '|') && row.count == titles.count
            && add_plain(cursor, item(row, 0), CORE_HOURS, left, err) < 0)
            return -1;
    }
    return cursor->balances->count > 0 ? 1 : unreadable(cursor, err);
}

/* A row ends in its account, two or three numbers, and at some sites a date. An account's totals
 * are repeated for each of its users. */
static int read_sbank(struct cursor *cursor, struct error *err)
{
    struct texts titles = words_of(cursor);
    const char *unit = strstr(this_line(cursor), "(CPU") ? CORE_HOURS : NULL;
    int number_columns =
        2 + (strstr(text_or(strstr(this_line(cursor), "Account"), ""), "Usage") != NULL);

    if (!texts_have(titles, "Limit") || !texts_have(titles, "Available"))
        return 0;
    while (next_line(cursor)) {
        struct texts row = words_of(cursor);
        int last = (texts_have(row, "reallocation:") ? index_of(row, "Next") : (int)row.count) - 1;
        const char *account = item(row, last - number_columns);
        bool is_whole = *account && number(cursor, account) == NONE;

        for (int i = 0; i < number_columns; i++)
            is_whole &= number(cursor, item(row, last - i)) != NONE;
        if (!is_whole && strchr(this_line(cursor), '|') && strpbrk(this_line(cursor), DIGITS))
            return unreadable(cursor, err);
        if (is_whole && !balance_of(cursor, account)
            && add_plain(cursor, account, unit, number(cursor, item(row, last)), err) < 0)
            return -1;
    }
    return cursor->balances->count > 0 ? 1 : unreadable(cursor, err);
}

/* Others. */

/* "Avail: 119.96 KSU": each line has a unit of its own. */
static int64_t service_units(const struct cursor *cursor, struct texts words, const char *label)
{
    int index = index_of(words, label);
    int power = index_of(TEXTS("SU", "KSU", "MSU"), item(words, index + 2));
    int64_t amount = power < 0 ? NONE : number(cursor, item(words, index + 1));

    for (; power > 0 && amount != NONE; power--)
        amount = MAX(amount, -amount) < LIMIT_AMOUNT * 1000 ? amount * 1000 : NONE;
    return amount;
}

static int read_nci(struct cursor *cursor, struct error *err)
{
    const char *project = strstr(this_line(cursor), "Usage Report: Project=");
    struct site_balance balance = { NULL, "SU", NONE, NONE, NONE };

    if (!project)
        return 0;
    balance.account = text_until(cursor->arena, strchr(project, '=') + 1, BLANKS);
    while (next_line(cursor)) {
        struct texts words = words_of(cursor);

        if (texts_have(words, "Reserved:"))
            balance.reserved = service_units(cursor, words, "Reserved:");
        if (texts_have(words, "Avail:")) {
            balance.available = service_units(cursor, words, "Avail:");
            break;
        }
    }
    return add(cursor, balance, err);
}

/* The columns: account, start, end, total, consumed on this cluster, consumed in all. */
static int read_saldo(struct cursor *cursor, struct error *err)
{
    struct texts titles = words_of(cursor);

    if (index_of(titles, "total") != 3 || index_of(titles, "totConsumed") != 5)
        return 0;
    while (next_line(cursor)) {
        struct texts row = words_of(cursor);
        int64_t left = minus(number(cursor, item(row, 3)), number(cursor, item(row, 5)));

        if (text_made_of(item(row, 1), DIGITS)
            && add_plain(cursor, item(row, 0), NULL, row.count > 6 ? left : NONE, err) < 0)
            return -1;
    }
    return cursor->balances->count > 0 ? 1 : unreadable(cursor, err);
}

int layouts_read(struct arena *arena, const char *output, struct site_balances *balances,
                 struct error *err)
{
    static int (*const readers[])(struct cursor * cursor, struct error * err) = {
        read_funds,          read_raw_funds, read_total, read_sshare, read_sbalance_boxes,
        read_sbalance_table, read_sbank,     read_nci,   read_saldo,
    };
    struct cursor cursor = { arena, text_split(arena, output, '\n'), 0, balances };

    *balances = (struct site_balances){ 0 };
    do {
        for (size_t i = 0; i < COUNT(readers); i++) {
            int found = readers[i](&cursor, err);

            if (found != 0)
                return MIN(found, 0);
        }
    } while (next_line(&cursor));
    return fail(
        err, ERROR_INVALID,
        "the output has no balance in a layout that Berth knows; give `balance` a `pattern` "
        "in the profile");
}
