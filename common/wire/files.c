#include "berth/wire/files.h"

#define RECORD struct job_input
const struct schema input_schema =
    SCHEMA(FIELD(job), FIELD(lead), FIELD(fetch), FIELD(tree), FIELD(folder), FIELD(start),
           FIELD(code_time_ns), FIELD(is_own), FIELD(mask), FIELD(is_here), FIELD(attempt_id),
           FIELD(attempt_job), FIELD(seat), FIELD(nonce));
#undef RECORD

#define RECORD struct input_link
const struct schema input_link_schema =
    SCHEMA(FIELD(from), FIELD(to), FIELD(task), FIELD(patterns), FIELD(continues));
#undef RECORD

#define RECORD struct inputs
const struct schema inputs_schema =
    SCHEMA(FIELD(lead), LIST_FIELD(jobs, input_schema), LIST_FIELD(links, input_link_schema),
           FIELD(files), FIELD(snapshot));
#undef RECORD

#define RECORD struct wanted_piece
static const struct schema wanted_piece_schema = SCHEMA(FIELD(fetch), FIELD(digest));
#undef RECORD

#define RECORD struct wanted_pieces
const struct schema wanted_pieces_schema = SCHEMA(LIST_FIELD(pieces, wanted_piece_schema));
#undef RECORD

#define RECORD struct missing_pieces
const struct schema missing_pieces_schema = SCHEMA(FIELD(missing));
#undef RECORD

#define RECORD struct space_view
const struct schema space_view_schema =
    SCHEMA(FIELD(cluster), FIELD(jobs), FIELD(bytes), FIELD(unmeasured), MAYBE_FIELD(cache_bytes),
           FIELD(data_bytes), FIELD(quota), FIELD(online), FIELD(pending));
#undef RECORD

#define RECORD struct cleaning
const struct schema cleaning_schema =
    STRICT_SCHEMA(FIELD(ids), FIELD(clusters), TIME_FIELD(ended_before), FIELD(server),
                  FIELD(cache_only), FIELD(dry_run));
#undef RECORD
