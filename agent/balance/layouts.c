#include "balance/layouts.h"

#include <string.h>

#include "berth/base/limits.h"

#define CORE_HOURS "core-hours"

/* A reader is called with each line in turn. It returns 0 if that is not where its layout starts,
 * and else reads on from there and returns 1. */
struct page {
    struct arena *arena;
    struct texts lines;
    size_t at;
    struct site_balances *figures;
};

static const char *this_line(const struct page *page)
{
    return page->lines.items[page->at];
}

static bool next_line(struct page *page)
{
    return ++page->at < page->lines.count;
}

/* Boxes and the star that marks one's own row are left out. */
static struct texts words_of(const struct page *page)
{
    return text_words(page->arena, this_line(page), BLANKS "|*");
}

static struct texts fields_of(const struct page *page)
{
    struct texts fields = text_split(page->arena, this_line(page), '|');

    FOR_EACH (field, fields)
        *field = text_trim(page->arena, *field);
    return fields;
}

/* -1 if TEXTS does not have it. */
static int place_of(struct texts texts, const char *text)
{
    FOR_EACH (item, texts)
        if (text_equal(*item, text))
            return (int)(item - texts.items);
    return -1;
}

/* "" where there is none. */
static const char *item(struct texts texts, int place)
{
    return place >= 0 && (size_t)place < texts.count ? texts.items[place] : "";
}

/* NONE if it is not one. */
static int64_t number(const struct page *page, const char *text)
{
    int64_t amount;

    return read_amount(page->arena, text, '.', &amount) ? amount : NONE;
}

static int64_t less(int64_t amount, int64_t used)
{
    return amount == NONE || used == NONE ? NONE : amount - used;
}

static int unreadable(const struct page *page, struct error *err)
{
    return fail(err, ERROR_INVALID, "line %zu of the output lacks a figure that it should have",
                MIN(page->at + 1, page->lines.count));
}

static int add(struct page *page, struct site_balance figure, struct error *err)
{
    if (figure.available == NONE)
        return unreadable(page, err);
    if (page->figures->count == LIMIT_OFFERS)
        return fail(err, ERROR_TOO_LARGE, "the output has over %d balances", LIMIT_OFFERS);
    LIST_ADD(page->arena, *page->figures, figure);
    return 1;
}

static int add_plain(struct page *page, const char *account, const char *unit, int64_t available,
                     struct error *err)
{
    return add(page, (struct site_balance){ account, unit, available, NONE, NONE }, err);
}

static struct site_balance *figure_of(const struct page *page, const char *account)
{
    FOR_EACH (figure, *page->figures)
        if (text_equal(figure->account, account))
            return figure;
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
static int add_fund(struct page *page, struct site_balance fund, struct error *err)
{
    struct site_balance *figure = figure_of(page, fund.account);

    if (!figure || fund.available == NONE)
        return add(page, fund, err);
    figure->available = plus(figure->available, fund.available);
    figure->reserved = plus(figure->reserved, fund.reserved);
    figure->credit_limit = plus(figure->credit_limit, fund.credit_limit);
    return 1;
}

/* A name can have spaces, or be empty, so the columns after it are counted from the right. */
static int64_t fund_cell(const struct page *page, struct texts titles, struct texts row,
                         const char *title)
{
    int place = place_of(titles, title);

    if (place > place_of(titles, "Name"))
        place += (int)row.count - (int)titles.count;
    return texts_have(titles, title) ? number(page, item(row, place)) : NONE;
}

/* "Balance" means one thing in Gold and another in MAM, so only "Available" is read. */
static int read_funds(struct page *page, struct error *err)
{
    bool is_raw = strchr(this_line(page), '|') != NULL;
    struct texts titles = is_raw ? fields_of(page) : words_of(page);
    int name = place_of(titles, "Name");

    if (name < 0 || !texts_have(titles, "Available"))
        return 0;
    while (next_line(page)) {
        struct texts row = is_raw ? fields_of(page) : words_of(page);
        bool has_name = row.count >= titles.count && *item(row, name);
        bool is_fund = texts_have(titles, "Id")
                           ? text_made_of(item(row, place_of(titles, "Id")), DIGITS)
                           : fund_cell(page, titles, row, "Available") != NONE;
        struct site_balance fund = {
            .account = has_name ? text_until(page->arena, item(row, name), " ") : NULL,
            .available = fund_cell(page, titles, row, "Available"),
            .reserved = fund_cell(page, titles, row, "Reserved"),
            .credit_limit = fund_cell(page, titles, row, "CreditLimit"),
        };

        /* A row that was cut short looks like one without a name, but for that name. */
        if (!has_name && (row.count + 1 < titles.count || number(page, item(row, name)) == NONE))
            fund.available = is_raw && row.count == titles.count ? fund.available : NONE;
        if (is_fund && add_fund(page, fund, err) < 0)
            return -1;
    }
    return page->figures->count > 0 ? 1 : unreadable(page, err);
}

/* Without titles: "12|speech|Account=speech,Machine=a|1250.40". */
static int read_raw_funds(struct page *page, struct error *err)
{
    do {
        struct texts row = fields_of(page);

        for (size_t i = 0; i + 1 < row.count; i++) {
            const char *constraint = strstr(row.items[i], "Account=");
            struct site_balance fund = { NULL, NULL, number(page, row.items[i + 1]), NONE, NONE };

            if (!constraint)
                continue;
            fund.account = text_until(page->arena, strchr(constraint, '=') + 1, ",");
            if (add_fund(page, fund, err) < 0)
                return -1;
        }
    } while (page->figures->count > 0 && next_line(page));
    return page->figures->count > 0;
}

static int read_total(struct page *page, struct error *err)
{
    if (!strstr(this_line(page), "The account balance is "))
        return 0;
    struct texts words = words_of(page);

    return add_plain(page, NULL, NULL, number(page, item(words, place_of(words, "is") + 1)), err);
}

/* Slurm. */

/* The value of NAME in "cpu=6,gres/gpu=5", or NULL. */
static const char *resource(const struct page *page, const char *list, const char *name)
{
    struct texts pairs = text_words(page->arena, list, ",");

    FOR_EACH (pair, pairs)
        if (text_equal(text_until(page->arena, *pair, "="), name))
            return text_or(text_after(*pair + strlen(name), "="), "");
    return NULL;
}

/* A limit on one model stands for the GPUs' only where it is the only one. */
static const char *gpu_resource(const struct page *page, const char *limits)
{
    const char *first = strstr(limits, "gres/gpu:");

    return first && !resource(page, limits, "gres/gpu") && !strstr(first + 1, "gres/gpu:")
               ? text_until(page->arena, first, "=")
               : "gres/gpu";
}

static int add_limits(struct page *page, const char *account, const char *limits, const char *usage,
                      struct error *err)
{
    const struct {
        const char *name, *unit;
    } counted[] = {
        { gpu_resource(page, limits), DEFAULT_UNIT },
        { "cpu", CORE_HOURS },
        { "billing", NULL },
    };

    for (size_t i = 0; i < COUNT(counted); i++) {
        const char *limit = resource(page, limits, counted[i].name);
        const char *used = text_or(resource(page, usage, counted[i].name), "");
        int64_t minutes = less(number(page, text_or(limit, "")), number(page, used));

        if (limit
            && add_plain(page, account, counted[i].unit, minutes == NONE ? NONE : minutes / 60, err)
                   < 0)
            return -1;
    }
    return 0;
}

static int read_sshare(struct page *page, struct error *err)
{
    struct texts titles = fields_of(page);
    int account = place_of(titles, "Account"), user = place_of(titles, "User");
    int limits = place_of(titles, "GrpTRESMins"), usage = place_of(titles, "GrpTRESRaw");

    if (account < 0 || limits < 0 || usage < 0)
        return 0;
    while (next_line(page)) {
        struct texts row = fields_of(page);

        if (row.count > 1 && !*item(row, user)
            && add_limits(page, item(row, account), item(row, limits), item(row, usage), err) < 0)
            return -1;
    }
    return 1;
}

/* MARCC's usage decays, so what is left is the shares less what was used recently. */
static int read_sbalance_boxes(struct page *page, struct error *err)
{
    const char *project = NULL;
    int64_t shares = NONE;

    if (!strstr(this_line(page), "Project: ") || !strchr(this_line(page), '|'))
        return 0;
    do {
        struct texts words = words_of(page);
        int64_t hours = number(page, item(words, 0));

        if (texts_have(words, "Project:")) {
            if (project)
                return unreadable(page, err);
            project = item(words, place_of(words, "Project:") + 1);
            shares = NONE;
        } else if (text_equal(item(words, 1), "shares")) {
            shares = hours;
        } else if (project && text_equal(item(words, 2), "recently")) {
            if (add_plain(page, project, CORE_HOURS, less(shares, hours), err) < 0)
                return -1;
            project = NULL;
        }
    } while (next_line(page));
    return project ? unreadable(page, err) : 1;
}

static int read_sbalance_table(struct page *page, struct error *err)
{
    struct texts titles = words_of(page);
    int granted = place_of(titles, "Allocation(h)"), used = place_of(titles, "Used(h)");

    if (granted < 0 || used < 0)
        return 0;
    while (next_line(page)) {
        struct texts row = words_of(page);
        int64_t left = less(number(page, item(row, granted)), number(page, item(row, used)));

        if (strchr(this_line(page), '|') && row.count == titles.count
            && add_plain(page, item(row, 0), CORE_HOURS, left, err) < 0)
            return -1;
    }
    return page->figures->count > 0 ? 1 : unreadable(page, err);
}

/* A row ends in its account, figures, and at some sites a date. The totals repeat for each user. */
static int read_sbank(struct page *page, struct error *err)
{
    struct texts titles = words_of(page);
    const char *unit = strstr(this_line(page), "(CPU") ? CORE_HOURS : NULL;
    int figures = 2 + (strstr(text_or(strstr(this_line(page), "Account"), ""), "Usage") != NULL);

    if (!texts_have(titles, "Limit") || !texts_have(titles, "Available"))
        return 0;
    while (next_line(page)) {
        struct texts row = words_of(page);
        int last = (texts_have(row, "reallocation:") ? place_of(row, "Next") : (int)row.count) - 1;
        const char *account = item(row, last - figures);
        bool is_whole = *account && number(page, account) == NONE;

        for (int i = 0; i < figures; i++)
            is_whole &= number(page, item(row, last - i)) != NONE;
        if (!is_whole && strchr(this_line(page), '|') && strpbrk(this_line(page), DIGITS))
            return unreadable(page, err);
        if (is_whole && !figure_of(page, account)
            && add_plain(page, account, unit, number(page, item(row, last)), err) < 0)
            return -1;
    }
    return page->figures->count > 0 ? 1 : unreadable(page, err);
}

/* Others. */

/* "Avail: 119.96 KSU": each line has a unit of its own. */
static int64_t service_units(const struct page *page, struct texts words, const char *label)
{
    int place = place_of(words, label);
    int power = place_of(TEXTS("SU", "KSU", "MSU"), item(words, place + 2));
    int64_t amount = power < 0 ? NONE : number(page, item(words, place + 1));

    for (; power > 0 && amount != NONE; power--)
        amount = MAX(amount, -amount) < LIMIT_AMOUNT * 1000 ? amount * 1000 : NONE;
    return amount;
}

static int read_nci(struct page *page, struct error *err)
{
    const char *project = strstr(this_line(page), "Usage Report: Project=");
    struct site_balance figure = { NULL, "SU", NONE, NONE, NONE };

    if (!project)
        return 0;
    figure.account = text_until(page->arena, strchr(project, '=') + 1, BLANKS);
    while (next_line(page)) {
        struct texts words = words_of(page);

        if (texts_have(words, "Reserved:"))
            figure.reserved = service_units(page, words, "Reserved:");
        if (texts_have(words, "Avail:")) {
            figure.available = service_units(page, words, "Avail:");
            break;
        }
    }
    return add(page, figure, err);
}

/* The columns: account, start, end, total, consumed on this cluster, consumed in all. */
static int read_saldo(struct page *page, struct error *err)
{
    struct texts titles = words_of(page);

    if (place_of(titles, "total") != 3 || place_of(titles, "totConsumed") != 5)
        return 0;
    while (next_line(page)) {
        struct texts row = words_of(page);
        int64_t left = less(number(page, item(row, 3)), number(page, item(row, 5)));

        if (text_made_of(item(row, 1), DIGITS)
            && add_plain(page, item(row, 0), NULL, row.count > 6 ? left : NONE, err) < 0)
            return -1;
    }
    return page->figures->count > 0 ? 1 : unreadable(page, err);
}

int layouts_read(struct arena *arena, const char *output, struct site_balances *figures,
                 struct error *err)
{
    static int (*const readers[])(struct page * page, struct error * err) = {
        read_funds,          read_raw_funds, read_total, read_sshare, read_sbalance_boxes,
        read_sbalance_table, read_sbank,     read_nci,   read_saldo,
    };
    struct page page = { arena, text_split(arena, output, '\n'), 0, figures };

    *figures = (struct site_balances){ 0 };
    do {
        for (size_t i = 0; i < COUNT(readers); i++) {
            int found = readers[i](&page, err);

            if (found != 0)
                return MIN(found, 0);
        }
    } while (next_line(&page));
    return fail(
        err, ERROR_INVALID,
        "the output has no balance in a layout that Berth knows; give `balance` a `pattern` "
        "in the profile");
}
