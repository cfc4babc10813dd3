#include "berth/os/secret_mask.h"

#include <string.h>

#include "berth/base/credentials.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define TAG_BITS 20
#define SALT_LENGTH 16
#define MOST_FINGERPRINTS 4000 /* this many fit in the 1 MiB that secret_mask_load() reads */
#define LONGEST_SECRET LIMIT_WORD
#define FORM_REACH (8 * KIB) /* enough bytes for any credential and its name */

#define RECORD struct fingerprint
static const struct schema fingerprint_schema =
    SCHEMA(FIELD(length), FIELD(tag), FIELD(salt), FIELD(digest), FIELD(spans_lines));
#undef RECORD

#define RECORD struct secret_mask
static const struct schema mask_schema = SCHEMA(LIST_FIELD(fingerprints, fingerprint_schema));
#undef RECORD

static int64_t tag_at(const char *text)
{
    uint64_t start;

    _Static_assert(sizeof start == SHORTEST_MASKED, "every secret has that many bytes");
    memcpy(&start, text, sizeof start);
    return (int64_t)(start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TAG_BITS));
}

static const char *salted_digest(struct arena *arena, const char *salt, struct bytes text)
{
    struct digest *digest = digest_begin(arena);

    digest_add(digest, bytes_of(salt));
    digest_add(digest, text);
    return digest_end(arena, digest);
}

static void add_form(struct arena *arena, struct secret_mask *mask, const char *form)
{
    struct bytes text = bytes_of(form);
    const char *salt = random_hex(arena, SALT_LENGTH);

    if (text.size >= SHORTEST_MASKED && text.size <= LONGEST_SECRET
        && mask->fingerprints.count < MOST_FINGERPRINTS)
        LIST_ADD(arena, mask->fingerprints,
                 { (int64_t)text.size, tag_at(form), salt, salted_digest(arena, salt, text),
                   strpbrk(form, "\r\n") != NULL });
}

/* TEXT as bash shows it within $'...', which bash does if TEXT has a control character or the
 * locale is C. */
static const char *with_escapes(struct arena *arena, const char *text)
{
    static const char plain[] = "\n\r\t\\'", letters[] = "nrt\\'";
    struct buf form = { .arena = arena };

    for (const char *c = text; *c; c++) {
        if (strchr(plain, *c))
            buf_printf(&form, "\\%c", letters[strchr(plain, *c) - plain]);
        else
            buf_printf(&form, *c < ' ' || *c > '~' ? "\\%03o" : "%c", (unsigned char)*c);
    }
    return buf_text(&form);
}

/* TEXT as `set -x` prints it on the right side of [[ $a == "$b" ]]: each byte after a backslash. */
static const char *with_backslashes(struct arena *arena, const char *text)
{
    struct buf form = { .arena = arena };

    for (const char *c = text; *c; c++)
        buf_printf(&form, "\\%c", *c);
    return buf_text(&form);
}

/* A secret of several lines is masked line by line, so that a growing log need not wait for the
 * secret's next line. If one of the lines is too short to mask, the whole secret is added as
 * well. */
void secret_mask_add(struct arena *arena, struct secret_mask *mask, const char *secret)
{
    struct texts pieces = text_words(arena, secret, "\r\n"), forms = { 0 };
    bool has_short_line = false;

    if (strlen(secret) < SHORTEST_MASKED)
        return;
    FOR_EACH (line, pieces)
        has_short_line |= strlen(*line) < SHORTEST_MASKED;
    if (has_short_line)
        LIST_ADD(arena, pieces, secret);
    FOR_EACH (piece, pieces) {
        texts_add_once(arena, &forms, *piece);
        texts_add_once(arena, &forms, texts_join(arena, text_split(arena, *piece, '\''), "'\\''"));
        texts_add_once(arena, &forms, with_escapes(arena, *piece));
    }
    if (pieces.count == 1)
        texts_add_once(arena, &forms, with_backslashes(arena, secret));
    FOR_EACH (form, forms)
        add_form(arena, mask, *form);
}

const char *secret_mask_write(struct arena *arena, const struct secret_mask *mask)
{
    return mask->fingerprints.count > 0 ? record_write(arena, &mask_schema, mask) : NULL;
}

/* Jobs in a chain pass their fingerprints on, so duplicates are common, and are skipped. */
void secret_mask_join(struct arena *arena, struct secret_mask *mask,
                      const struct secret_mask *other)
{
    FOR_EACH (fingerprint, other->fingerprints) {
        bool is_new = true;

        FOR_EACH (known, mask->fingerprints)
            is_new &=
                known->tag != fingerprint->tag || !text_equal(known->digest, fingerprint->digest);
        if (is_new && mask->fingerprints.count < MOST_FINGERPRINTS)
            LIST_ADD(arena, mask->fingerprints, *fingerprint);
    }
}

int secret_mask_parse(struct arena *arena, struct bytes json, struct secret_mask *mask,
                      struct error *err)
{
    struct secret_mask saved;

    if (record_read(arena, &mask_schema, json, &saved, err) < 0)
        return -1;
    FOR_EACH (fingerprint, saved.fingerprints)
        if (fingerprint->length < SHORTEST_MASKED || fingerprint->length > LONGEST_SECRET
            || !fingerprint->salt || fingerprint->tag < 0 || fingerprint->tag >> TAG_BITS)
            return fail(err, ERROR_INVALID, "the fingerprints of secrets are damaged");
    secret_mask_join(arena, mask, &saved);
    return 0;
}

int secret_mask_save(struct arena *arena, const char *folder, const struct secret_mask *mask,
                     struct error *err)
{
    const char *json = secret_mask_write(arena, mask);

    return json ? file_write(path_join(arena, folder, SECRET_MASK_FILE), bytes_of(json), 0600, err)
                : 0;
}

int secret_mask_load(struct arena *arena, const char *folder, struct secret_mask *mask,
                     struct error *err)
{
    const char *path = path_join(arena, folder, SECRET_MASK_FILE);
    int fd = file_open_plain(arena, path, err);
    struct bytes json;

    if (fd < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    if (file_read_at(arena, fd, 0, MIB, &json, err) < 0
        || secret_mask_parse(arena, json, mask, err) < 0)
        return fail_within(err, "%s", path);
    return 0;
}

static bool is_secret(const struct fingerprint *fingerprint, const char *text)
{
    struct arena arena = { 0 };
    bool same =
        text_equal(fingerprint->digest, salted_digest(&arena, fingerprint->salt,
                                                      (struct bytes){ text, fingerprint->length }));

    arena_free(&arena);
    return same;
}

/* Finds the secrets that lie wholly in TEXT, and masks them in COPY, a copy of TEXT. Returns how
 * many bytes of TEXT are settled: the bytes after those could be the start of a secret whose rest
 * has not been written yet. */
static size_t mask_all(struct arena *arena, const struct secret_mask *mask, struct bytes text,
                       char *copy)
{
    unsigned char *is_tag = arena_alloc(arena, (1 << TAG_BITS) / 8);
    size_t last_line = text.size, settled = text.size;

    while (last_line > 0 && text.data[last_line - 1] != '\n' && text.data[last_line - 1] != '\r')
        last_line--;
    FOR_EACH (fingerprint, mask->fingerprints) {
        is_tag[fingerprint->tag / 8] |= 1 << fingerprint->tag % 8;
        settled = MIN(settled, MAX(fingerprint->spans_lines ? 0 : last_line,
                                   text.size - MIN(text.size, SHORTEST_MASKED - 1)));
    }
    for (size_t at = 0; at + SHORTEST_MASKED <= text.size; at++) {
        int64_t tag = tag_at(text.data + at);

        if (!(is_tag[tag / 8] >> tag % 8 & 1))
            continue;
        FOR_EACH (fingerprint, mask->fingerprints) {
            bool is_whole = at + (size_t)fingerprint->length <= text.size;

            if (fingerprint->tag == tag && is_whole && is_secret(fingerprint, text.data + at))
                memset(copy + at, '*', fingerprint->length);
            if (fingerprint->tag == tag && !is_whole
                && (fingerprint->spans_lines || at >= last_line))
                settled = MIN(settled, at);
        }
    }
    return settled;
}

/* As mask_all(), for the credentials that are recognised only by their form. The end of TEXT is
 * unsettled if appending random characters would make a credential of it. */
static size_t mask_by_form(struct arena *arena, struct bytes text, bool grows, char *copy)
{
    static const char tail[] = "A1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q7R8S9T0";
    size_t last_size = MIN(text.size, FORM_REACH), last_at = text.size - last_size;
    struct buf longer = { .arena = arena };
    struct bytes found;

    for (struct bytes rest = text; (found = credential_next_in_output(&rest)).data;)
        if (found.size >= SHORTEST_MASKED)
            memset(copy + (found.data - text.data), '*', found.size);
    if (!grows)
        return text.size;
    buf_add(&longer, text.data + last_at, last_size);
    buf_add(&longer, tail, strlen(tail));
    struct bytes whole = buf_bytes(&longer);

    for (struct bytes rest = whole; (found = credential_next(&rest)).data;)
        if (found.data + found.size > whole.data + last_size)
            return last_at + MIN(last_size, (size_t)(found.data - whole.data));
    return text.size;
}

/* Reads with a margin on either side, so that a secret on the edge is seen whole. Returns 1 if
 * anything in PART was masked. */
static int read_masked(struct arena *arena, const struct secret_mask *mask, bool by_form, int fd,
                       int64_t offset, size_t size, bool grows, struct bytes *part,
                       struct error *err)
{
    int64_t margin = by_form ? FORM_REACH : 0;
    struct bytes text;

    FOR_EACH (fingerprint, mask->fingerprints)
        margin = MAX(margin, fingerprint->length);
    size_t lead = MIN(offset, margin);

    if (file_read_at(arena, fd, offset - (int64_t)lead, lead + size + margin, &text, err) < 0)
        return -1;
    char *copy = arena_copy(arena, text.data, text.size);
    size_t by_fingerprint =
        mask->fingerprints.count > 0 ? mask_all(arena, mask, text, copy) : text.size;
    size_t by_rule = by_form ? mask_by_form(arena, text, grows, copy) : text.size;
    size_t end = MIN(grows ? MIN(by_fingerprint, by_rule) : text.size, lead + size);

    lead = MIN(lead, end);
    copy[end] = '\0';
    *part = (struct bytes){ copy + lead, end - lead };
    return memcmp(part->data, text.data + lead, part->size) != 0;
}

int secret_mask_read(struct arena *arena, const struct secret_mask *mask, int fd, int64_t offset,
                     size_t size, bool grows, struct bytes *part, struct error *err)
{
    if (!mask)
        return file_read_at(arena, fd, offset, size, part, err);
    return read_masked(arena, mask, true, fd, offset, size, grows, part, err) < 0 ? -1 : 0;
}

int secret_mask_finds(const struct secret_mask *mask, int fd, int64_t size, struct error *err)
{
    int found = 0;

    for (int64_t at = 0; found == 0 && at < size && mask->fingerprints.count > 0;
         at += LIMIT_CHUNK) {
        struct arena arena = { 0 };

        found = read_masked(&arena, mask, false, fd, at, MIN(LIMIT_CHUNK, size - at), false,
                            &(struct bytes){ 0 }, err);
        arena_free(&arena);
    }
    return found;
}
