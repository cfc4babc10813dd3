/* Heuristics in three layers. A name (HF_TOKEN, label_key) is split into words and classified by
 * how likely it is to name a credential. A value is recognised by its own form, such as an issuer's
 * prefix or a PEM key, or by its name together with how random it looks. A file is recognised by
 * its path, or by the values in it. */
#include "berth/base/credentials.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "berth/base/crypto.h"
#include "berth/base/utf8.h"

#define ALNUM LETTERS DIGITS
#define MOST_WORDS 16          /* of a name */
#define BINARY_PROBE (8 * KIB) /* a file with a NUL in so many bytes is not text */
#define LONG_CREDENTIAL 20     /* bytes; the credentials in examples are shorter */
#define PEM_MOST 7000          /* bytes of a key: RSA with 8,192 bits has fewer */
#define NEAR 32                /* most bytes between a name and its value, in nearby_value() */
#define PEM_PROBE 200 /* a key's base64 must begin within so many bytes of its BEGIN line */

#define RECORD struct credential_files
const struct schema credential_files_schema =
    STRICT_SCHEMA(FIELD(paths), FIELD(archive), FIELD(key));
#undef RECORD

int credential_files_check(const struct credential_files *files, struct error *err)
{
    if (files->paths.count > LIMIT_CREDENTIAL_PATHS
        || ((files->archive || files->key)
            && !(is_hex(files->archive, DIGEST_LENGTH) && is_hex(files->key, DIGEST_LENGTH))))
        return fail(err, ERROR_INVALID,
                    "credentials has up to %d paths, and an archive and a key of %d hexadecimal "
                    "digits",
                    LIMIT_CREDENTIAL_PATHS, DIGEST_LENGTH);
    return 0;
}

/* Runs of bytes, which need not end in a NUL. */

static bool is_in(char c, const char *alphabet)
{
    return c && strchr(alphabet, c);
}

static struct bytes skip(struct bytes text, size_t count)
{
    return (struct bytes){ text.data + MIN(count, text.size), text.size - MIN(count, text.size) };
}

static char first(struct bytes text)
{
    return text.size > 0 ? *text.data : '\0';
}

/* The longest prefix of TEXT whose bytes are all in ALPHABET. If WANTED is false, the longest
 * prefix with no byte in ALPHABET. */
static struct bytes take(struct bytes text, const char *alphabet, bool wanted)
{
    size_t size = 0;

    while (size < text.size && text.data[size] && is_in(text.data[size], alphabet) == wanted)
        size++;
    return (struct bytes){ text.data, size };
}

static struct bytes skip_all(struct bytes text, const char *alphabet)
{
    return skip(text, take(text, alphabet, true).size);
}

static bool has_any(struct bytes text, const char *alphabet)
{
    return take(text, alphabet, false).size < text.size;
}

static bool has_only(struct bytes text, const char *alphabet)
{
    return take(text, alphabet, true).size == text.size;
}

static bool starts_with(struct bytes text, const char *prefix)
{
    return first(text) == *prefix && text.size >= strlen(prefix)
           && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* LIST has words with a space before and after each. Case does not count. */
static bool is_one_of(struct bytes word, const char *list)
{
    for (const char *at = list; word.size > 0 && at[1]; at = strchr(at + 1, ' '))
        if (strncasecmp(at + 1, word.data, word.size) == 0 && at[word.size + 1] == ' ')
            return true;
    return false;
}

static bool contains(struct bytes text, const char *part)
{
    for (; text.size >= strlen(part); text = skip(text, 1))
        if (strncasecmp(text.data, part, strlen(part)) == 0)
            return true;
    return false;
}

/* Names. */

enum likelihood {
    ORDINARY,
    POSSIBLY, /* LOSS_KEY, API_KEY_WORK: no credential if the value is ordinary words */
    PERHAPS,  /* TOKEN, DB_PASS: a credential as a variable, but common in code and data */
    SURELY,
};

/* Splits at punctuation, at numbers and before a capital: "hfToken_2" is "hf" and "Token". */
static size_t split_name(struct bytes name, struct bytes words[MOST_WORDS])
{
    size_t count = 0;

    for (name = skip_all(name, "_-" DIGITS); name.size > 0 && count < MOST_WORDS;
         name = skip_all(name, "_-" DIGITS)) {
        size_t size = 1;

        while (size < name.size && !is_in(name.data[size], "_-" DIGITS)
               && !(isupper((unsigned char)name.data[size])
                    && islower((unsigned char)name.data[size - 1])))
            size++;
        words[count++] = (struct bytes){ name.data, size };
        name = skip(name, size);
    }
    return count;
}

static enum likelihood classify_last_words(const struct bytes *words, size_t count)
{
    static const char switches[] = " use no has is need require skip enable disable ask show ";
    static const char passwords[] = " password pgpassword passwd passphrase sshpass secret apikey "
                                    "apitoken authtoken accesstoken secretkey credential "
                                    "credentials ";
    static const char issuers[] = " api access auth secret private bearer refresh session client "
                                  "license bot hf hub huggingface huggingfacehub wandb github gh "
                                  "gitlab openai anthropic slack kaggle comet neptune aws ";
    static const char subjects[] = " eos bos sos eot eod pad padding unk unknown oov sep cls mask "
                                   "blank start end stop begin special placeholder initializer "
                                   "instance class concept image img audio video text label "
                                   "target source src tgt input output prompt answer question "
                                   "first last next new per max min num n lang language sort "
                                   "primary foreign partition group cache index id name metric "
                                   "monitor data dataset split column feature state model config "
                                   "task obs caption rng prng trigger ";
    struct bytes none = { "" };

    if (count > 2 && is_one_of(words[count - 1], " id base ")
        && is_one_of(words[count - 2], " key "))
        count--; /* AWS_ACCESS_KEY_ID, SECRET_KEY_BASE */
    if (count == 0
        || (is_one_of(words[0], switches) && !(count > 2 && is_one_of(words[count - 2], " auth "))))
        return ORDINARY;
    struct bytes last = words[count - 1], before = count > 1 ? words[count - 2] : none;

    if (is_one_of(last, passwords))
        return SURELY;
    if (is_one_of(last, " token key ") && is_one_of(before, issuers))
        return SURELY;
    if (is_one_of(last, " token key ") && is_one_of(before, subjects))
        return ORDINARY;
    if (is_one_of(last, " token "))
        return PERHAPS;
    if (is_one_of(last, " key "))
        return count > 1 ? POSSIBLY : ORDINARY;
    bool is_step = is_one_of(
        before, " first second third last forward backward single multi low high band n num ");

    return count > 1 && !is_step && is_one_of(last, " pass pwd pw pat auth ") ? PERHAPS : ORDINARY;
}

static enum likelihood classify_name(struct bytes name)
{
    struct bytes words[MOST_WORDS] = { 0 };
    size_t count = split_name(name, words);
    enum likelihood whole = classify_last_words(words, count);

    if (whole != ORDINARY || count == 0
        || is_one_of(words[count - 1], " file path dir name id url env var hash "))
        return whole;
    while (--count > 0)
        if (classify_last_words(words, count) == SURELY)
            return POSSIBLY;
    return ORDINARY;
}

/* Values. Each function here that returns struct bytes looks at one word and the text after it. If
 * a credential starts with that word, or follows it as its value, the function returns the
 * credential. Otherwise it returns `nothing`. */

static const struct bytes nothing = { 0 };

/* How often WORD changes from letters to digits, from digits to letters, or from a small letter to
 * a capital. */
static size_t count_transitions(struct bytes word)
{
    size_t transitions = 0;

    for (size_t i = 1; i < word.size; i++) {
        unsigned char before = word.data[i - 1], here = word.data[i];

        transitions += !isdigit(before) != !isdigit(here) || (islower(before) && isupper(here));
    }
    return transitions;
}

/* Whether some part of VALUE looks random. No part of "resnet50_imagenet" does. */
static bool looks_random(struct bytes value)
{
    if (value.size >= 20 && has_only(value, DIGITS "abcdef-") && has_any(value, LETTERS))
        return true;
    for (struct bytes run; value.size > 0; value = skip(value, run.size + 1)) {
        run = take(value, ALNUM "+", true);
        size_t least_transitions = !has_any(run, DIGITS) ? MAX(4, run.size / 5)
                                   : run.size >= 20      ? 1
                                                         : 4;

        if (run.size >= 12 && count_transitions(run) >= least_transitions)
            return true;
    }
    return false;
}

static size_t count_digits(struct bytes text)
{
    size_t digits = 0;

    for (size_t i = 0; i < text.size; i++)
        digits += is_in(text.data[i], DIGITS);
    return digits;
}

/* Whether VALUE is made of ordinary words, as "val/top1_acc" is. */
static bool is_words(struct bytes value)
{
    bool fits = has_only(value, ALNUM "_-./") && (value.size < 8 || count_digits(value) <= 2);

    for (struct bytes run; fits && value.size > 0; value = skip(value, run.size + 1)) {
        run = take(value, ALNUM, true);
        fits = run.size <= 12 && count_transitions(run) <= 2;
    }
    return fits;
}

static bool is_placeholder(struct bytes value)
{
    return value.size == 0 || is_in(*value.data, "*<{[(") || contains(value, "***")
           || contains(value, "...") || contains(value, "your") || contains(value, "xxxxxx")
           || is_one_of(value, " true false none null yes no on off 0 1 changeme placeholder "
                               "not-needed dummy dummy-key token-abc123 ");
}

/* Whether VALUE is written out, and is not a variable, a path, an expression, a mask or a
 * placeholder. QUOTE is the quotation mark around it, or 0. One in 64 of AWS's keys starts with a
 * slash, so 40 random characters of base64 are not taken for a path. */
static bool is_literal(struct bytes value, char quote)
{
    bool is_base64 =
        value.size == 40 && has_only(value, ALNUM "+/") && count_transitions(value) >= 8;

    if (is_placeholder(value) || (is_in(*value.data, "/~.-") && !is_base64))
        return false;
    if (quote)
        return !has_any(value, "`{") && !contains(value, "$(")
               && (!is_in(*value.data, "$%") || (quote == '\'' && has_any(value, LOWER_CASE)));
    return !is_in(*value.data, "$%") && !has_any(value, "`({<[");
}

static struct bytes issued_token(struct bytes text)
{
    static const struct {
        const char *prefix, *alphabet;
        size_t least;
    } forms[] = {
        { "hf_", ALNUM, 24 },
        { "sk-", ALNUM "_-", 20 },
        { "sk_live_", ALNUM, 20 },
        { "ghp_", ALNUM, 24 },
        { "gho_", ALNUM, 24 },
        { "ghs_", ALNUM, 24 },
        { "ghu_", ALNUM, 24 },
        { "ghr_", ALNUM, 24 },
        { "github_pat_", ALNUM "_", 24 },
        { "glpat-", ALNUM "_-", 20 },
        { "xoxb-", ALNUM "-", 16 },
        { "xoxp-", ALNUM "-", 16 },
        { "xapp-", ALNUM "-", 16 },
        { "gsk_", ALNUM, 32 },
        { "npm_", ALNUM, 36 },
        { "wandb_v1_", ALNUM "_", 24 },
        { "pypi-AgE", ALNUM "_-", 32 },
        { "AIzaSy", ALNUM "_-", 33 },
        { "berth_", DIGITS "abcdef", 64 },
        { "AKIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS, 16 },
        { "hooks.slack.com/services/", ALNUM "/", 32 },
    };

    for (size_t i = 0; i < COUNT(forms); i++) {
        if (!starts_with(text, forms[i].prefix))
            continue;
        struct bytes rest = take(skip(text, strlen(forms[i].prefix)), forms[i].alphabet, true);
        bool is_phrase = has_only(rest, LOWER_CASE "_-") && has_any(rest, "_-"); /* sk-learn-... */
        bool is_protein = *text.data == 'A' && rest.size > forms[i].least;

        if (rest.size >= forms[i].least && !is_phrase && !is_protein && !contains(rest, "xxxxxx"))
            return (struct bytes){ text.data, strlen(forms[i].prefix) + rest.size };
    }
    return nothing;
}

/* The body of a PEM private key, between its BEGIN and END lines. A program that only mentions the
 * BEGIN line has no key. */
static struct bytes private_key(struct bytes text)
{
    static const char base64[] = ALNUM "+/=";

    if (!starts_with(text, "-----BEGIN "))
        return nothing;
    struct bytes title = take(skip(text, strlen("-----")), LETTERS " ", true);

    if (!contains(title, "PRIVATE KEY"))
        return nothing;
    struct bytes body = skip_all(skip(text, strlen("-----") + title.size), "-" BLANKS);
    size_t size = 0;
    bool has_key = false;

    for (; size < body.size && !starts_with(skip(body, size), "-----")
           && size < (has_key ? PEM_MOST : PEM_PROBE);
         size++)
        has_key = has_key || take(skip(body, size), base64, true).size >= 16;
    while (size > 0 && is_in(body.data[size - 1], BLANKS))
        size--;
    return has_key && size > 0 ? (struct bytes){ body.data, size } : nothing;
}

/* The password in "https://ada:PASSWORD@host". AFTER is the text after the scheme. */
static struct bytes url_password(struct bytes after)
{
    static const char stops[] = "@/\"'" BLANKS;

    if (!starts_with(after, "://"))
        return nothing;
    struct bytes login = take(skip(after, strlen("://")), stops, false);
    struct bytes password = skip(login, take(login, ":", false).size + 1);

    return first(skip(after, strlen("://") + login.size)) == '@' && is_literal(password, 0)
                   && !is_one_of(password, " pass passwd password token ")
               ? password
               : nothing;
}

/* A password after an option whose name does not reveal it, as in `sshpass -p PASSWORD` or curl's
 * `-u ada:PASSWORD`. */
static struct bytes option_password(struct bytes word, struct bytes after)
{
    bool is_sshpass = starts_with(after, " -p") && is_one_of(word, " sshpass ");

    if (!is_sshpass
        && !(*word.data == '-' && is_one_of(word, " -u --user ") && first(after) == ' '))
        return nothing;
    struct bytes value =
        take(skip_all(skip(after, is_sshpass ? strlen(" -p") : 0), " \"'"), "\"'" BLANKS, false);

    if (!is_sshpass && !has_only(take(value, ":", false), ALNUM "_-.@"))
        return nothing;
    value = is_sshpass ? value : skip(value, take(value, ":", false).size + 1);
    return is_literal(value, 0) && has_any(value, LETTERS)
                   && (is_sshpass || (has_any(value, DIGITS) && !has_any(value, ":")))
               ? value
               : nothing;
}

/* The syntax that gives a value to a name. The later a form is in this list, the less often its
 * value is a credential. */
enum assignment_form {
    AS_SETTING, /* NAME=VALUE or --name=VALUE: only a shell or a .env file has that */
    AS_WORD,    /* --name VALUE, which prose has too */
    IN_QUOTES,  /* name = "VALUE", in a program */
    BARE,       /* name: VALUE, which in a program is an expression */
};

static bool is_credential_value(struct bytes name, struct bytes value, enum assignment_form form)
{
    bool is_name = has_only(value, LETTERS "_-.") && classify_name(value) != ORDINARY;

    if (value.size == 40 && has_only(value, DIGITS "abcdef")
        && is_one_of(name, " key login relogin "))
        return true; /* the form of wandb's API key */
    if (is_one_of(name, " bearer "))
        return form == AS_WORD && looks_random(value);
    switch (classify_name(name)) {
    case ORDINARY:
        return false;
    case POSSIBLY:
    case PERHAPS:
        return looks_random(value)
               && (form <= AS_WORD || (form == IN_QUOTES && !has_any(name, LOWER_CASE)));
    case SURELY:
        break;
    }
    if (form == AS_SETTING)
        return value.size >= 6
               && !(is_name && (!has_any(value, LOWER_CASE) || has_any(value, ".")));
    if (form == IN_QUOTES)
        return value.size >= 8 && !is_name && !has_any(value, BLANKS);
    if (form == AS_WORD)
        return looks_random(value)
               || (value.size >= 6 && has_any(value, DIGITS) && has_any(value, LETTERS));
    if (has_any(value, "_."))
        return value.size >= 32 && looks_random(value);
    return looks_random(value)
           || (value.size >= 8 && has_any(value, LETTERS) && count_digits(value) >= 2);
}

static struct bytes named_value(struct bytes word, struct bytes after)
{
    struct bytes name = skip_all(word, "-"), sign = skip_all(skip_all(after, "\\\"']"), " \t");
    bool has_sign = is_in(first(sign), "=:") && !is_in(first(skip(sign, 1)), "=:");

    if (!has_sign && first(after) != ' ')
        return nothing;
    bool is_shells = name.size < word.size || !has_any(name, LOWER_CASE);

    if (!has_sign && !is_shells && !is_one_of(name, " password login bearer "))
        return nothing;
    struct bytes start =
        skip_all(has_sign ? skip(sign, starts_with(sign, ":-") ? 2 : 1) : after, " \t");
    bool is_tight = has_sign && start.data == after.data + 1 && *sign.data == '=';

    start = skip(start, first(start) == '\\'); /* a quote within JSON, as in a notebook */
    char quote[] = { is_in(first(start), "\"'") ? first(start) : '\0', '\\', '\r', '\n', '\0' };
    struct bytes value =
        *quote ? take(skip(start, 1), quote, false) : take(start, "\"'\\;&|,)}" BLANKS, false);
    enum assignment_form form = is_shells && is_tight ? AS_SETTING
                                : !has_sign           ? AS_WORD
                                : *quote              ? IN_QUOTES
                                                      : BARE;

    return is_literal(value, *quote) && is_credential_value(name, value, form) ? value : nothing;
}

/* The next quoted text on the line, as in getenv("API_KEY", "VALUE") or api_key: str = "VALUE". */
static struct bytes nearby_value(struct bytes word, struct bytes after)
{
    struct bytes near = skip_all(after, "\\\"'");

    if (!is_in(first(near), ",:)"))
        return nothing;
    struct bytes gap = take((struct bytes){ near.data, MIN(near.size, NEAR) }, "\"'\r\n", false);
    struct bytes start = skip(near, gap.size);
    struct bytes value = take(skip(start, 1), ALNUM "_-+/=.", true);

    return is_in(first(start), "\"'") && value.size >= 20 && classify_name(word) == SURELY
                   && is_literal(value, 0) && looks_random(value) && !is_words(value)
               ? value
               : nothing;
}

struct bytes credential_next(struct bytes *rest)
{
    while (rest->size > 0) {
        struct bytes word = { rest->data, 0 }, found;

        while (
            word.size < rest->size
            && (isalnum((unsigned char)word.data[word.size]) || is_in(word.data[word.size], "_-")))
            word.size++;
        struct bytes text = *rest, after = skip(text, word.size);

        *rest = skip(text, MAX(1, word.size));
        if (word.size > 1
            && ((word.size >= 5 && (found = issued_token(text)).data)
                || (found = private_key(text)).data || (found = url_password(after)).data
                || (found = named_value(word, after)).data
                || (found = nearby_value(word, after)).data
                || (found = option_password(word, after)).data)) {
            *rest = skip(text, found.data + found.size - text.data);
            return found;
        }
    }
    return nothing;
}

struct bytes credentials_mask(struct arena *arena, struct bytes text, size_t lead,
                              struct texts *values)
{
    struct buf masked = { .arena = arena };
    struct bytes left = skip(text, lead), found;

    for (struct bytes rest = text; (found = credential_next(&rest)).data;) {
        if (found.data < left.data)
            continue;
        LIST_ADD(arena, *values, arena_copy(arena, found.data, found.size));
        buf_add(&masked, left.data, found.data - left.data);
        buf_printf(&masked, CREDENTIAL_MASK);
        left = rest;
    }
    buf_add(&masked, left.data, left.size);
    return buf_bytes(&masked);
}

/* A job's output is also its result, and may be generated text. So only a long credential counts
 * there, or a credential that is assigned to an upper-case variable. */
struct bytes credential_next_in_output(struct bytes *rest)
{
    const char *start = rest->data;
    struct bytes found;

    while ((found = credential_next(rest)).data && found.size < LONG_CREDENTIAL) {
        const char *at = found.data;

        at -= at > start && is_in(at[-1], "\"'");
        if (at - start >= 2 && at[-1] == '=' && isupper((unsigned char)at[-2]))
            break;
    }
    return found;
}

bool is_credential_variable(const char *assignment)
{
    struct bytes text = bytes_of(assignment), name = take(text, "=", false);
    struct bytes value = skip(text, name.size + 1);

    if (value.size == 0 || is_one_of(value, " true false none yes no on off 0 1 "))
        return false;
    enum likelihood likelihood = classify_name(name);

    return likelihood >= PERHAPS || (likelihood == POSSIBLY && !is_words(value))
           || credential_next(&text).data;
}

static bool matches_any(const char *text, struct texts patterns)
{
    FOR_EACH (pattern, patterns)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

static bool is_credential_path(const char *path)
{
    struct texts samples = TEXTS("*.example", "*.sample", "*.template", "*.dist", "*.pub");
    struct texts names =
        TEXTS(".env", ".env.*", "*.env", "[._]netrc", ".pgpass", ".git-credentials", ".pypirc",
              ".s3cfg", ".boto", ".cdsapirc", ".my.cnf", ".htpasswd", "id_[rd]sa*", "id_ecdsa*",
              "id_ed25519*", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.kdbx", "*.keytab",
              "credentials", "credentials.json", "secrets.json", "credentials.y*ml", "secrets.y*ml",
              "secrets.toml", "client_secret*.json", "kaggle.json", "rclone.conf", "token",
              ".token", "*_token", "*api_key", "*api_key.txt");
    struct texts folders = TEXTS(".ssh/", ".aws/", ".gnupg/", ".kube/", ".docker/config.json");
    const char *name = path;

    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1)
        FOR_EACH (folder, folders)
            if (text_after(name, *folder))
                return true;
    return matches_any(name, names) && !matches_any(name, samples);
}

/* The file's contents if they are a single word, as in Hugging Face's `token`; else no data. */
static struct bytes only_word(struct bytes contents)
{
    struct bytes start = skip_all(contents, BLANKS BYTE_ORDER_MARK),
                 word = take(start, BLANKS, false);
    bool is_assignment = !has_only(skip(word, take(word, "=", false).size), "=");

    return skip_all(skip(start, word.size), BLANKS).size == 0 && !is_assignment ? word : nothing;
}

bool is_credential_file(const char *path, struct bytes contents)
{
    struct bytes name = bytes_of(strrchr(path, '/') ? strrchr(path, '/') + 1 : path), found;
    size_t least =
        matches_any(path, TEXTS("*.jsonl", "*.ndjson", "*.[ct]sv")) ? LONG_CREDENTIAL : 0;

    if (is_credential_path(path))
        return true;
    if (contents.size == 0 || memchr(contents.data, 0, MIN(contents.size, BINARY_PROBE)))
        return false;
    if ((contains(name, "key") || contains(name, "token") || contains(name, "secret")
         || contains(name, "pass"))
        && contents.size <= KIB && has_only(only_word(contents), ALNUM "_-+/=.:")
        && looks_random(only_word(contents)))
        return true;
    while ((found = credential_next(&contents)).data)
        if (found.size >= least)
            return true;
    return false;
}

static void add_value(struct arena *arena, struct texts *values, struct bytes value)
{
    if (value.size > 0)
        texts_add_once(arena, values, arena_copy(arena, value.data, value.size));
}

void credential_file_values(struct arena *arena, const char *path, struct bytes contents,
                            struct texts *values)
{
    add_value(arena, values, only_word(contents));
    for (struct bytes rest = contents, found; (found = credential_next(&rest)).data;)
        add_value(arena, values, found);
    if (!is_credential_path(path))
        return;
    for (struct bytes rest = contents;
         (rest = skip(rest, take(rest, "=", false).size + 1)).size > 0;) {
        struct bytes value = take(skip_all(rest, " \"'"), "\"'" BLANKS, false);

        if (is_literal(value, 0) && looks_random(value) && !contains(value, "://"))
            add_value(arena, values, value);
    }
}
