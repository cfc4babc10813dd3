#include "berth/wire/data.h"

#include <limits.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"

#define RECORD struct data_rules
const struct schema data_rules_schema = STRICT_SCHEMA(FIELD(share), FIELD(unshare), FIELD(only));
#undef RECORD

#define RECORD struct data_change
const struct schema data_change_schema =
    STRICT_SCHEMA(FIELD(reference), FIELD(tree), FIELD(file), FIELD(files), FIELD(bytes),
                  FIELD(signer), FIELD(signature), RECORD_FIELD(place, data_place_schema),
                  RECORD_FIELD(rules, data_rules_schema));
#undef RECORD

#define RECORD struct data_removal
const struct schema data_removal_schema =
    STRICT_SCHEMA(FIELD(owner), FIELD(clusters), FIELD(version), FIELD(old));
#undef RECORD

#define RECORD struct data_references
const struct schema data_references_schema = SCHEMA(FIELD(references));
#undef RECORD

#define RECORD struct data_copy_view
static const struct schema copy_view_schema = SCHEMA(FIELD(cluster), FIELD(missing_bytes));
#undef RECORD

#define RECORD struct data_view
const struct schema data_view_schema = SCHEMA(
    FIELD(name), FIELD(owner), FIELD(reference), MAYBE_FIELD(version), MAYBE_FIELD(files),
    MAYBE_FIELD(bytes), FIELD(shared), FIELD(only), TIME_FIELD(created_at), TIME_FIELD(kept_until),
    LIST_FIELD(places, data_place_schema), LIST_FIELD(copies, copy_view_schema), FIELD(may_copy),
    FIELD(is_unchecked), FIELD(is_removed), FIELD(problem));
#undef RECORD

#define RECORD struct data_listing
static const struct schema listing_schema =
    SCHEMA(FIELD(id), FIELD(reference), RECORD_FIELD(place, data_place_schema), FIELD(tree));
#undef RECORD

#define RECORD struct data_contents
const struct schema data_contents_schema =
    SCHEMA(FIELD(full_path), FIELD(tree), FIELD(file), FIELD(files), FIELD(bytes), FIELD(problem));
#undef RECORD

#define RECORD struct data_orders
const struct schema data_orders_schema =
    SCHEMA(LIST_FIELD(versions, data_version_schema), LIST_FIELD(listings, listing_schema),
           LIST_FIELD(supplies, listing_schema), FIELD(unwanted));
#undef RECORD

#define RECORD struct data_copy_report
static const struct schema copy_report_schema = SCHEMA(FIELD(tree), MAYBE_FIELD(missing_bytes));
#undef RECORD

#define RECORD struct data_inventory
const struct schema data_inventory_schema = SCHEMA(LIST_FIELD(copies, copy_report_schema));
#undef RECORD

int data_tree_check(const char *tree, const char *file, struct error *err)
{
    if (tree && !is_hex(tree, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID, "a tree is named by its SHA-256 digest in hexadecimal");
    if (file && (!path_stays_inside(file) || strchr(file, '/') || strlen(file) > NAME_MAX))
        return fail(err, ERROR_INVALID,
                    "a data set's `file` must be a file's name, with no folder");
    return 0;
}

int data_orders_check(const struct data_orders *orders, struct error *err)
{
    bool is_valid = true;

    FOR_EACH (version, orders->versions)
        is_valid &= version->reference && data_tree_check(version->tree, version->file, err) == 0;
    FOR_EACH (listing, orders->listings)
        is_valid &= listing->reference != NULL;
    FOR_EACH (supply, orders->supplies)
        is_valid &= supply->reference != NULL;
    return is_valid ? 0 : fail(err, ERROR_INVALID, "the server sent a malformed data set");
}
