#include "berth/model/environment.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"

#define KEPLER_CUDA "11.4" /* the last driver for the K20, K40 and K80 */

const char *const environment_kind_names[] = { "named", "conda", "uv", "pip", "image", NULL };

#define RECORD struct environment_file
const struct schema environment_file_schema =
    STRICT_SCHEMA(FIELD(path), FIELD(digest), FIELD(bytes));
#undef RECORD

enum environment_kind environment_kind_of(const char *path)
{
    const char *name = path_base(text_or(path, "")), *ending = strrchr(name, '.');

    if (texts_have(TEXTS(".yml", ".yaml"), ending))
        return ENVIRONMENT_CONDA;
    if (texts_have(TEXTS(".sif", ".simg"), ending))
        return ENVIRONMENT_IMAGE;
    if (text_equal(name, "uv.lock"))
        return ENVIRONMENT_UV;
    return text_equal(ending, ".txt") ? ENVIRONMENT_PIP : ENVIRONMENT_NAMED;
}

bool env_names_a_file(const char *env)
{
    return environment_kind_of(env) != ENVIRONMENT_NAMED;
}

int environment_file_check(const struct environment_file *file, struct error *err)
{
    if (!file->path && !file->digest && !file->bytes)
        return 0;
    if (!file->path || !env_names_a_file(file->path) || !path_stays_inside(file->path)
        || !utf8_is_plain(file->path) || strlen(file->path) > LIMIT_LINE)
        return fail(err, ERROR_INVALID,
                    "an environment's file must be among the job's files, with a plain path of up "
                    "to %d bytes that ends in .yml, .yaml, uv.lock, .txt or .sif",
                    LIMIT_LINE);
    if (!file->digest || !is_hex(file->digest, DIGEST_LENGTH) || file->bytes < 0
        || file->bytes > LIMIT_TREE_BYTES)
        return fail(err, ERROR_INVALID,
                    "an environment needs a SHA-256 digest, and a size within that of its files");
    return 0;
}

static const char *cuda_of(const struct offer *offer)
{
    if (offer->cuda || !offer->gpu)
        return offer->cuda;
    if (text_after(offer->gpu, "mi")) /* AMD's */
        return NULL;
    return texts_have(TEXTS("k20", "k20x", "k40", "k80"), offer->gpu) ? KEPLER_CUDA : USUAL_CUDA;
}

const char *environment_cuda(const struct environment_file *file, struct offers offers,
                             const struct offer *offer)
{
    const char *newest = NULL;

    if (environment_kind_of(file->path) != ENVIRONMENT_CONDA)
        return NULL;
    FOR_EACH (other, offers)
        if (cuda_major(cuda_of(other)) > cuda_major(newest))
            newest = cuda_of(other);
    return text_or(cuda_of(offer), newest);
}

int64_t cuda_major(const char *version)
{
    return version ? strtol(version, NULL, 10) : 0;
}

bool is_cuda_version(const char *text)
{
    size_t major = strspn(text, DIGITS);

    return major > 0 && strlen(text) <= 8
           && (!text[major] || (text[major] == '.' && text_made_of(text + major + 1, DIGITS)));
}
