#include "preflight/shell_lines.h"

#include <string.h>

#define MOST_STATEMENTS 500

/* AT is on "<<". Returns the word that ends the document, or NULL for "<<<". */
static const char *document_end(struct arena *arena, const char *at)
{
    return at[2] == '<' ? NULL : text_until(arena, at + strspn(at, "<- \t'\"\\"), BLANKS "'\";|)");
}

static const char *past_document(struct arena *arena, const char *at, const char *end)
{
    for (bool done = false; *at && !done; at += *at == '\n') {
        const char *line = text_until(arena, at, "\n");

        done = text_equal(text_trim(arena, line), end);
        at += strlen(line);
    }
    return at;
}

/* Rewrites the script with one statement on each line. */
static const char *flatten(struct arena *arena, const char *script)
{
    struct buf flat = { .arena = arena };
    const char *document = NULL;
    char quote = 0;

    for (const char *at = script; *at;) {
        char c = *at;

        if (c == '\\' && at[1] && quote != '\'') {
            buf_add(&flat, at[1] == '\n' && !quote ? " " : "$", 1);
            at += 2;
        } else if (quote || strchr("'\"", c)) {
            buf_add(&flat, strchr(BLANKS ";&|#<>", c) ? "$" : at, 1);
            quote = (char)(!quote ? c : c == quote ? 0 : quote);
            at++;
        } else if (c == '#' && (at == script || strchr(BLANKS ";", at[-1]))) {
            at += strcspn(at, "\n");
        } else if (c == '\n' && document) {
            buf_add(&flat, "\n", 1);
            at = past_document(arena, at + 1, document);
            document = NULL;
        } else {
            if (text_after(at, "<<") && (at == script || at[-1] != '<'))
                document = document_end(arena, at);
            buf_add(&flat, c == ';' ? "\n" : at, 1);
            at++;
        }
    }
    return buf_text(&flat);
}

static int nesting_of(struct texts words)
{
    int change = 0;

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool leads = i == 0 || texts_have(TEXTS("then", "do", "else", "|"), words.items[i - 1]);

        change += (leads && texts_have(TEXTS("if", "for", "while", "until", "case"), word))
                  || texts_have(TEXTS("{", "("), word) || strstr(word, "(){");
        change -= (leads && texts_have(TEXTS("fi", "done", "esac"), word))
                  || texts_have(TEXTS("}", ")"), word);
    }
    return change;
}

struct statements shell_statements(struct arena *arena, const char *script)
{
    struct texts lines = text_words(arena, flatten(arena, script), "\n");
    struct statements statements = { 0 };
    int depth = 0;

    for (size_t i = 0; i < lines.count && statements.count < MOST_STATEMENTS; i++) {
        struct texts words = text_words(arena, lines.items[i], BLANKS);
        int change = nesting_of(words);

        if (words.count > 0)
            LIST_ADD(arena, statements, { words, depth > 0 || change != 0 });
        depth = MAX(0, depth + change);
    }
    return statements;
}
