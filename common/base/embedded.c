#include "berth/base/embedded.h"

#include "berth/base/text.h"

struct bytes embedded_text(const struct embedded_file *table, const char *name)
{
    while (!text_equal(table->name, name))
        table++;
    return bytes_of(table->text);
}
