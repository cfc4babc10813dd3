#include "berth/model/reference.h"

#include <inttypes.h>
#include <string.h>

#define RECORD struct reference
const struct schema reference_schema = SCHEMA(FIELD(job), FIELD(group));
#undef RECORD

/* Slurm uses the upper bits of a job id for the cluster in a federation, and never counts the lower
 * 26 bits past 0x3ff0000. Array numbers lie above that, in one block for each value of the upper
 * bits. */
#define FIRST_ARRAY_NUMBER INT64_C(2147420000)
#define ARRAYS_PER_BLOCK 60000
#define ARRAY_BLOCKS 31
#define BLOCK_SIZE (INT64_C(1) << 26)

int64_t array_number(int64_t group)
{
    return FIRST_ARRAY_NUMBER - group / ARRAYS_PER_BLOCK % ARRAY_BLOCKS * BLOCK_SIZE
           + group % ARRAYS_PER_BLOCK;
}

/* The inverse of array_number(); 0 if NUMBER stands for no group. */
static int64_t group_of_number(int64_t number)
{
    int64_t block = FIRST_ARRAY_NUMBER / BLOCK_SIZE - number / BLOCK_SIZE;
    int64_t rest = number % BLOCK_SIZE - FIRST_ARRAY_NUMBER % BLOCK_SIZE;

    return block >= 0 && block < ARRAY_BLOCKS && rest >= 0 && rest < ARRAYS_PER_BLOCK
               ? block * ARRAYS_PER_BLOCK + rest
               : 0;
}

int parse_reference(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct reference *reference = out;
    const char *digits = text + (*text == 'g'), *suffix = digits + strspn(digits, DIGITS);
    int64_t number = 0;

    *reference = (struct reference){ 0 };
    if (!read_integer(arena_copy(arena, digits, suffix - digits), &number) || number == 0
        || !texts_have(TEXTS("", QSUB_SUFFIX, "[]", "[]" QSUB_SUFFIX), suffix))
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not an id such as 12, or g3 for a group; see `berth ls`", text);
    reference->group = *text == 'g' ? number : group_of_number(number);
    reference->job = reference->group ? 0 : number;
    return 0;
}

const char *reference_text(struct arena *arena, struct reference id)
{
    return text_format(arena, "%s%" PRId64, id.group ? "g" : "", id.group + id.job);
}
