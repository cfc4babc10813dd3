/* Reads the long form in which both families of PBS print jobs, queues, servers and nodes. Pure.
 *
 *     Job Id: 7.n060
 *         comment = Not Running: a long value goes on aft
 *     <TAB>er a tab
 *
 * Their JSON and XML are not always well formed, while the long form is the same in every
 * version. */
#ifndef AGENT_SCHEDULER_PBS_STANZA_H
#define AGENT_SCHEDULER_PBS_STANZA_H

#include "berth/base/text.h"

struct stanza {
    const char *name;
    const char *body; /* "\nkey = value" for each attribute */
};

struct stanzas {
    LIST_OF(struct stanza);
};

/* Calls TAKE with each stanza as soon as it is complete. A stanza starts with LABEL and one word,
 * and has at least one attribute, so a site's banner is skipped. The stanza and SCRATCH are freed
 * when TAKE returns. */
struct stanza_reader {
    const char *label;
    void (*take)(void *context, struct arena *scratch, const struct stanza *stanza);
    void *context;

    struct arena arena; /* this member and those after it start zeroed */
    struct buf name, body;
    bool has_heading;
};

/* Takes the next line; for a line_reader. */
void stanza_reader_add(void *reader, const char *line);

/* Passes on the last stanza, and frees the reader's memory. */
void stanza_reader_end(struct stanza_reader *reader);

struct stanza stanza_copy(struct arena *arena, const struct stanza *stanza);

/* The value, or "". If a key occurs twice, the second is part of a value with a newline in it. */
const char *stanza_text(struct arena *arena, const struct stanza *stanza, const char *key);

/* Each is 0 or false if the value is missing or malformed. */
bool stanza_flag(struct arena *arena, const struct stanza *stanza, const char *key);
int64_t stanza_count(struct arena *arena, const struct stanza *stanza, const char *key);
int64_t stanza_seconds(struct arena *arena, const struct stanza *stanza, const char *key);
int64_t stanza_mib(struct arena *arena, const struct stanza *stanza, const char *key);

/* The size that TEXT starts with, such as "50331648kb", in MiB; or 0. */
int64_t pbs_mib(const char *text);

/* Whether TEXT is a count or a size, and nothing more. */
bool pbs_is_amount(const char *text);

/* What follows the first MARK in TEXT, or "". */
const char *pbs_past(const char *text, const char *mark);

#endif
