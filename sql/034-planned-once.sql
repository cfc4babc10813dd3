-- PostgreSQL plans an SQL function that it cannot inline anew in each statement, and parses that of
-- a generated column anew too. A PL/pgSQL function keeps its plans for the session. These two run
-- for every request and for every new job.

CREATE OR REPLACE FUNCTION unconfirmed(login tokens, member users) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF login.agent_id IS NOT NULL OR login.lineage = member.lineage THEN
        RETURN NULL;
    END IF;
    RETURN CASE
        WHEN EXISTS (SELECT FROM agents WHERE owner_id = member.id) -- an admin can revoke them
          OR EXISTS (SELECT FROM jobs WHERE user_id = member.id AND private)
          OR EXISTS (SELECT FROM sealed_specs WHERE user_id = member.id)
          OR EXISTS (SELECT FROM data_sets WHERE user_id = member.id)
          OR EXISTS (SELECT FROM secrets JOIN jobs ON id = job_id WHERE user_id = member.id)
        THEN left(md5(login.digest), 10) END;
END
$$;

CREATE OR REPLACE FUNCTION open_words(name text, project text, tags jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN lower(name || E'\n' || coalesce(project, '') || E'\n'
                 || translate(tags::text, '["],', ''));
END
$$;
