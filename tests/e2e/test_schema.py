"""sql/schema.sql shows the database that the migrations make."""
from lab import ROOT

# A line for each thing in the schema. The order of columns and the names of constraints are left
# out, since they follow from the history of a table.
DESCRIPTION = """
WITH own AS (SELECT oid, relname, relkind FROM pg_class WHERE relnamespace = 'public'::regnamespace)
SELECT concat_ws(' ', 'column', relname, attname, format_type(atttypid, atttypmod), attnotnull,
                 attidentity, attgenerated, attstorage, attstattarget, attcollation::regcollation,
                 pg_get_expr(adbin, adrelid))
FROM own JOIN pg_attribute ON attrelid = own.oid AND attnum > 0 AND NOT attisdropped
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE relkind = 'r'
UNION ALL SELECT concat_ws(' ', 'constraint', relname, pg_get_constraintdef(c.oid))
FROM own JOIN pg_constraint c ON conrelid = own.oid
UNION ALL SELECT pg_get_indexdef(oid) FROM own
WHERE relkind = 'i' AND oid NOT IN (SELECT conindid FROM pg_constraint)
UNION ALL SELECT concat_ws(' ', 'view', relname, pg_get_viewdef(oid)) FROM own WHERE relkind = 'v'
UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
"""


def test_the_schema_file_and_the_migrations_give_the_same_database(bare_lab):
    server = bare_lab.new_server().start()
    server.sql("CREATE DATABASE shown")
    server.sql((ROOT / "sql/schema.sql").read_text(), database="shown")
    migrated, shown = (
        sorted(server.sql(f"SELECT to_json(line) FROM ({DESCRIPTION}) d (line)",
                          database=database).stdout.splitlines())
        for database in ("postgres", "shown"))
    assert any("column jobs permit text" in line for line in migrated)
    assert shown == migrated
