SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.add_to_balance() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE allocations SET
        granted = granted + CASE NEW.kind WHEN 'grant' THEN NEW.amount ELSE 0 END,
        spent = spent + CASE NEW.kind WHEN 'charge' THEN NEW.amount ELSE 0 END,
        held = held + CASE NEW.kind WHEN 'hold' THEN NEW.amount
                                    WHEN 'release' THEN -NEW.amount ELSE 0 END
    WHERE id = NEW.allocation_id;
    RETURN NULL;
END
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.agents (
    id bigint NOT NULL,
    cluster text NOT NULL,
    owner_id bigint NOT NULL,
    shared boolean NOT NULL,
    joined boolean DEFAULT false NOT NULL,
    revoked boolean DEFAULT false NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    instance text,
    host text,
    seen_at timestamp with time zone,
    hung_up boolean DEFAULT false NOT NULL,
    survey jsonb,
    surveyed_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE FUNCTION public.lease_holds(agent public.agents) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(agent.seen_at > now() - interval '60 seconds', false)
$$;
CREATE FUNCTION public.milliseconds(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT round(extract(epoch FROM moment) * 1000)::bigint
$$;
CREATE FUNCTION public.online(agent public.agents) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT lease_holds(agent) AND NOT agent.hung_up AND NOT agent.revoked
$$;
CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only: a correction is a new entry';
END
$$;
ALTER TABLE public.agents ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.agents_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.allocations (
    id bigint NOT NULL,
    cluster text NOT NULL,
    account text NOT NULL,
    unit text NOT NULL,
    starts timestamp with time zone DEFAULT now() NOT NULL,
    expires timestamp with time zone,
    granted bigint DEFAULT 0 NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    held bigint DEFAULT 0 NOT NULL,
    CONSTRAINT allocations_held_check CHECK ((held >= 0))
);
ALTER TABLE public.allocations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.allocations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.attempts (
    token text NOT NULL,
    job_id bigint NOT NULL,
    agent_id bigint NOT NULL,
    offer jsonb NOT NULL,
    shape jsonb NOT NULL,
    stage text NOT NULL,
    outcome text NOT NULL,
    want text NOT NULL,
    handed_over boolean NOT NULL,
    scheduler_id text,
    folder text,
    reason text,
    allocation_id bigint,
    hourly_price bigint NOT NULL,
    held bigint NOT NULL,
    charged bigint NOT NULL,
    used_ms bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone
);
CREATE TABLE public.blobs (
    key text NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    sealed boolean DEFAULT false NOT NULL,
    used_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.chunks (
    blob text NOT NULL,
    start bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.chunks ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE public.clusters (
    name text NOT NULL
);
CREATE TABLE public.fetches (
    id bigint NOT NULL,
    attempt text NOT NULL,
    patterns jsonb NOT NULL,
    with_small boolean NOT NULL,
    result jsonb,
    archive text
);
ALTER TABLE public.fetches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.fetches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.invites (
    digest text NOT NULL,
    user_id bigint NOT NULL,
    agent_id bigint,
    expires_at timestamp with time zone NOT NULL,
    used_at timestamp with time zone
);
CREATE TABLE public.jobs (
    id bigint NOT NULL,
    group_id bigint,
    user_id bigint NOT NULL,
    origin text DEFAULT 'berth'::text NOT NULL,
    spec bytea NOT NULL,
    name text NOT NULL,
    project text,
    tags jsonb NOT NULL,
    resources jsonb NOT NULL,
    clusters jsonb NOT NULL,
    needs jsonb DEFAULT '{}'::jsonb NOT NULL,
    patterns jsonb DEFAULT '[]'::jsonb NOT NULL,
    snapshot text,
    state text DEFAULT 'waiting'::text NOT NULL,
    reason text,
    exit_code bigint,
    permit text,
    cancelled_by text,
    submitted_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    ended_at timestamp with time zone
);
ALTER TABLE public.jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.ledger (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    allocation_id bigint NOT NULL,
    kind text NOT NULL,
    amount bigint NOT NULL,
    user_id bigint NOT NULL,
    job_id bigint,
    attempt text,
    CONSTRAINT ledger_kind_check CHECK ((kind = ANY (ARRAY['grant'::text, 'hold'::text, 'release'::text, 'charge'::text])))
);
ALTER TABLE public.ledger ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.ledger_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.migrations (
    number bigint NOT NULL,
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.rates (
    cluster text NOT NULL,
    gpu text NOT NULL,
    gpu_hour bigint,
    cpu_hour bigint
);
CREATE TABLE public.receipts (
    user_id bigint NOT NULL,
    key text NOT NULL,
    request text NOT NULL,
    status bigint NOT NULL,
    answer bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.runs (
    attempt text NOT NULL,
    number bigint NOT NULL,
    job_id bigint NOT NULL,
    node text,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone
);
CREATE TABLE public.secrets (
    job_id bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.tokens (
    digest text NOT NULL,
    user_id bigint NOT NULL,
    agent_id bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.users (
    id bigint NOT NULL,
    name text NOT NULL,
    admin boolean DEFAULT false NOT NULL,
    disabled boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.users ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.users_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
COPY public.agents (id, cluster, owner_id, shared, joined, revoked, version, instance, host, seen_at, hung_up, survey, surveyed_at, created_at) FROM stdin;
1	desk	2	f	t	f	9	6ab6dd39f4d2d3dfe4bedd3e0adf00bcd1be5e3bd1626832fe0aa6e5fd27a464	vm	2026-12-25 11:46:48.731292+00	t	{"data": [], "envs": [], "nodes": [{"cpus": 2, "gpus": 0, "count": 1, "offers": ["cpu"], "mem_mib": 24102, "cpus_free": 0, "gpus_free": 0, "mem_free_mib": 24102}], "age_ms": 0, "offers": [{"gpu": null, "qos": [], "gres": null, "name": "cpu", "queued": 1, "account": null, "feature": null, "options": [], "prepare": "also", "accounts": [], "max_gpus": 0, "gpus_used": 0, "partition": null, "gpu_mem_gb": 0, "max_time_s": 0, "cpus_per_gpu": 0, "default_time_s": 0, "mem_per_cpu_mib": 0, "max_cpus_per_gpu": 0, "min_cpus_per_gpu": 0}], "poll_s": 1, "serves": ["ada"], "work_dir": "/tmp/berth-zal5m14h/agent-ada-desk/work", "scheduler": "local", "max_queued": 50}	2026-12-25 11:46:49.94+00	2026-12-25 11:46:36.05153+00
\.
COPY public.allocations (id, cluster, account, unit, starts, expires, granted, spent, held) FROM stdin;
1	desk		core-hours	2026-12-25 11:46:39.227638+00	\N	1000000000	220800	126000000
\.
COPY public.attempts (token, job_id, agent_id, offer, shape, stage, outcome, want, handed_over, scheduler_id, folder, reason, allocation_id, hourly_price, held, charged, used_ms, created_at, ended_at) FROM stdin;
8768703c1f905a5a	2	1	{"gpu": null, "qos": [], "gres": null, "name": "cpu", "queued": 0, "account": null, "feature": null, "options": [], "prepare": "also", "accounts": [], "max_gpus": 0, "gpus_used": 0, "partition": null, "gpu_mem_gb": 0, "max_time_s": 0, "cpus_per_gpu": 0, "default_time_s": 0, "mem_per_cpu_mib": 0, "max_cpus_per_gpu": 0, "min_cpus_per_gpu": 0}	{"gpus": 0, "nodes": 1, "tasks": 0, "terms": {"qos": null, "account": null, "dropped": [], "group_list": null}, "time_s": 60, "whole_nodes": false, "cpus_per_task": 0, "mem_per_node_mib": 0}	ended	failed	run	t	16172	/tmp/berth-zal5m14h/agent-ada-desk/work/jobs/2-8768703c1f905a5a/work	exit status 3	1	360000000	0	69800	698	2026-12-25 11:46:44.375+00	2026-12-25 11:46:45.725+00
4f40dafaa7cfceaf	1	1	{"gpu": null, "qos": [], "gres": null, "name": "cpu", "queued": 0, "account": null, "feature": null, "options": [], "prepare": "also", "accounts": [], "max_gpus": 0, "gpus_used": 0, "partition": null, "gpu_mem_gb": 0, "max_time_s": 0, "cpus_per_gpu": 0, "default_time_s": 0, "mem_per_cpu_mib": 0, "max_cpus_per_gpu": 0, "min_cpus_per_gpu": 0}	{"gpus": 0, "nodes": 1, "tasks": 0, "terms": {"qos": null, "account": null, "dropped": [], "group_list": null}, "time_s": 300, "whole_nodes": false, "cpus_per_task": 0, "mem_per_node_mib": 0}	ended	succeeded	run	t	15508	/tmp/berth-zal5m14h/agent-ada-desk/work/jobs/1-4f40dafaa7cfceaf/work	\N	1	360000000	0	151000	1510	2026-12-25 11:46:40.585+00	2026-12-25 11:46:42.764+00
28aa7f74f3c797b8	3	1	{"gpu": null, "qos": [], "gres": null, "name": "cpu", "queued": 0, "account": null, "feature": null, "options": [], "prepare": "also", "accounts": [], "max_gpus": 0, "gpus_used": 0, "partition": null, "gpu_mem_gb": 0, "max_time_s": 0, "cpus_per_gpu": 0, "default_time_s": 0, "mem_per_cpu_mib": 0, "max_cpus_per_gpu": 0, "min_cpus_per_gpu": 0}	{"gpus": 0, "nodes": 1, "tasks": 0, "terms": {"qos": null, "account": null, "dropped": [], "group_list": null}, "time_s": 600, "whole_nodes": false, "cpus_per_task": 2, "mem_per_node_mib": 0}	running	none	run	t	16521	/tmp/berth-zal5m14h/agent-ada-desk/work/jobs/3-28aa7f74f3c797b8/work	\N	1	720000000	120000000	0	0	2026-12-25 11:46:46.608+00	\N
7c01aa3a93c36cb0	4	1	{"gpu": null, "qos": [], "gres": null, "name": "cpu", "queued": 0, "account": null, "feature": null, "options": [], "prepare": "also", "accounts": [], "max_gpus": 0, "gpus_used": 0, "partition": null, "gpu_mem_gb": 0, "max_time_s": 0, "cpus_per_gpu": 0, "default_time_s": 0, "mem_per_cpu_mib": 0, "max_cpus_per_gpu": 0, "min_cpus_per_gpu": 0}	{"gpus": 0, "nodes": 1, "tasks": 0, "terms": {"qos": null, "account": null, "dropped": [], "group_list": null}, "time_s": 60, "whole_nodes": false, "cpus_per_task": 0, "mem_per_node_mib": 0}	queued	none	run	t	16886	/tmp/berth-zal5m14h/agent-ada-desk/work/jobs/4-7c01aa3a93c36cb0/work	the machine is busy	1	360000000	6000000	0	0	2026-12-25 11:46:48.595+00	\N
\.
COPY public.blobs (key, size, sealed, used_at) FROM stdin;
log/4f40dafaa7cfceaf	8	f	2026-12-25 11:46:41.712699+00
archive/56f5c6f4c074dbac332172c9c50eb2cd41b1437dcdc4b881b67051d259e6624c	84	t	2026-12-25 11:46:43.123831+00
log/8768703c1f905a5a	7	f	2026-12-25 11:46:45.637291+00
log/28aa7f74f3c797b8	8	f	2026-12-25 11:46:47.394989+00
archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	128	t	2026-12-25 11:46:50.283282+00
\.
COPY public.chunks (blob, start, data) FROM stdin;
archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	0	\\x28b52ffd0058bd0300b286171d706b73446862f366f503556bfe274846ac445ede6c2cdd60d0bf972003989621994d6dd816693e67ae2376127a98b776cc9169e04dec34e7456245a27140305462aa404fa30014da8f598df046c15ff811d7d7ff2f0be1ff9169a0718f0800c26ee08f7440710092030f60d500c7ca65740246
log/4f40dafaa7cfceaf	0	\\x747261696e65640a
archive/56f5c6f4c074dbac332172c9c50eb2cd41b1437dcdc4b881b67051d259e6624c	0	\\x28b52ffd00585d0200a402726573756c7400303030303634343030303030313731333500203075737461722020747261696e65640a0b0018c10fb4684331374705b00c089018336da80c6e1603e058b98c4ec008
log/8768703c1f905a5a	0	\\x62726f6b656e0a
log/28aa7f74f3c797b8	0	\\x737461727465640a
\.
COPY public.clusters (name) FROM stdin;
desk
\.
COPY public.fetches (id, attempt, patterns, with_small, result, archive) FROM stdin;
1	4f40dafaa7cfceaf	[]	t	{"bytes": 8, "files": 1, "digest": "56f5c6f4c074dbac332172c9c50eb2cd41b1437dcdc4b881b67051d259e6624c", "problem": null, "left_out": [], "archive_size": 84}	archive/56f5c6f4c074dbac332172c9c50eb2cd41b1437dcdc4b881b67051d259e6624c
2	8768703c1f905a5a	[]	t	{"bytes": 0, "files": 0, "digest": null, "problem": null, "left_out": [], "archive_size": 0}	\N
\.
COPY public.invites (digest, user_id, agent_id, expires_at, used_at) FROM stdin;
f3ef59780d8fa33ce76a78dcc0b09590e0b6115f8049adb76b9f56be377a857e	1	\N	2027-01-01 11:46:33.203298+00	2026-12-25 11:46:34.505403+00
11b1cc984a17484434f3a532711f6741997d8b719be7f3c0a3fee2ba816a226b	2	\N	2027-01-01 11:46:34.916213+00	2026-12-25 11:46:35.507227+00
1a230a52165bcd0771c6f982ca8253d99ec2a570358ee580a61e641c0f1cb14e	2	1	2027-01-01 11:46:36.05153+00	2026-12-25 11:46:37.188939+00
\.
COPY public.jobs (id, group_id, user_id, origin, spec, name, project, tags, resources, clusters, needs, patterns, snapshot, state, reason, exit_code, permit, cancelled_by, submitted_at, started_at, ended_at) FROM stdin;
4	\N	2	berth	\\x7b226e616d65223a227368222c227265736f7572636573223a7b226e6f646573223a312c2274696d655f73223a36307d2c2261726776223a5b227368222c222d63222c2274727565225d2c22736e617073686f74223a2231323636383433633064313038653337326431663135636463373861316434336537623233383766653331303864653339643539646639643438336534623130227d	sh	\N	[]	{"nodes": 1, "time_s": 60}	[]	{}	[]	archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	queued	the machine is busy	\N	7c01aa3a93c36cb0	\N	2026-12-25 11:46:48.518004+00	\N	\N
1	\N	2	berth	\\x7b226e616d65223a226f6c64222c2270726f6a656374223a226e6c70222c2274616773223a5b2261222c2262225d2c227265736f7572636573223a7b226e6f646573223a312c2274696d655f73223a3330307d2c22736372697074223a2249794576596d6c754c334e6f43694e54516b4655513067674c556f676232786b494331304944554b5a574e6f62794230636d4670626d566b494877676447566c49484a6c63335673644473676332786c5a5841674d516f3d222c227363726970745f70617468223a226a6f622e7368222c22736e617073686f74223a2231323636383433633064313038653337326431663135636463373861316434336537623233383766653331303864653339643539646639643438336534623130222c226d616e6e6572223a7b226469616c656374223a22736c75726d227d7d	old	nlp	["a", "b"]	{"nodes": 1, "time_s": 300}	[]	{}	[]	archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	succeeded	\N	0	4f40dafaa7cfceaf	\N	2026-12-25 11:46:40.532284+00	2026-12-25 11:46:41.116+00	2026-12-25 11:46:42.626+00
2	\N	2	berth	\\x7b226e616d65223a227368222c227265736f7572636573223a7b226e6f646573223a312c2274696d655f73223a36307d2c2261726776223a5b227368222c222d63222c226563686f2062726f6b656e3b20657869742033225d2c22736e617073686f74223a2231323636383433633064313038653337326431663135636463373861316434336537623233383766653331303864653339643539646639643438336534623130227d	sh	\N	[]	{"nodes": 1, "time_s": 60}	[]	{}	[]	archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	failed	exit status 3	3	8768703c1f905a5a	\N	2026-12-25 11:46:44.362143+00	2026-12-25 11:46:44.888+00	2026-12-25 11:46:45.586+00
5	\N	2	berth	\\x7b226e616d65223a227368222c227265736f7572636573223a7b226e6f646573223a312c2274696d655f73223a36307d2c2261726776223a5b227368222c222d63222c226563686f20776169746564225d2c22736e617073686f74223a2231323636383433633064313038653337326431663135636463373861316434336537623233383766653331303864653339643539646639643438336534623130227d	sh	\N	[]	{"nodes": 1, "time_s": 60}	[]	{}	[]	archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	waiting	desk: its agent is offline	\N	\N	\N	2026-12-25 11:46:50.283282+00	\N	\N
3	\N	2	berth	\\x7b226e616d65223a227368222c227265736f7572636573223a7b226e6f646573223a312c2263707573223a322c2274696d655f73223a3630307d2c2261726776223a5b227368222c222d63222c226563686f20737461727465643b20736c656570203230225d2c22736e617073686f74223a2231323636383433633064313038653337326431663135636463373861316434336537623233383766653331303864653339643539646639643438336534623130227d	sh	\N	[]	{"cpus": 2, "nodes": 1, "time_s": 600}	[]	{}	[]	archive/1266843c0d108e372d1f15cdc78a1d43e7b2387fe3108de39d59df9d483e4b10	running	\N	\N	28aa7f74f3c797b8	\N	2026-12-25 11:46:46.554232+00	2026-12-25 11:46:47.002+00	\N
\.
COPY public.ledger (id, at, allocation_id, kind, amount, user_id, job_id, attempt) FROM stdin;
1	2026-12-25 11:46:39.227638+00	1	grant	1000000000	1	\N	\N
2	2026-12-25 11:46:40.532284+00	1	hold	30000000	2	1	4f40dafaa7cfceaf
3	2026-12-25 11:46:42.720237+00	1	charge	151000	2	1	4f40dafaa7cfceaf
4	2026-12-25 11:46:42.720237+00	1	release	30000000	2	1	4f40dafaa7cfceaf
5	2026-12-25 11:46:44.362143+00	1	hold	6000000	2	2	8768703c1f905a5a
6	2026-12-25 11:46:45.703681+00	1	charge	69800	2	2	8768703c1f905a5a
7	2026-12-25 11:46:45.703681+00	1	release	6000000	2	2	8768703c1f905a5a
8	2026-12-25 11:46:46.554232+00	1	hold	120000000	2	3	28aa7f74f3c797b8
9	2026-12-25 11:46:48.518004+00	1	hold	6000000	2	4	7c01aa3a93c36cb0
\.
COPY public.migrations (number, name, applied_at) FROM stdin;
1	001-lab.sql	2026-12-25 11:46:33.203298+00
2	002-jobs.sql	2026-12-25 11:46:33.203298+00
3	003-credits.sql	2026-12-25 11:46:33.203298+00
\.
COPY public.rates (cluster, gpu, gpu_hour, cpu_hour) FROM stdin;
desk		\N	360000000
\.
COPY public.receipts (user_id, key, request, status, answer, created_at) FROM stdin;
1	549221b02091a80304bedefee6618dd8	/v1/credits/grants fbc42c5812e87d211d00c15b2650d70a31dad41311e94dfce017800899968c18	201	\\x7b22636c7573746572223a226465736b222c226163636f756e74223a6e756c6c2c22756e6974223a22636f72652d686f757273222c226772616e746564223a313030302c227370656e74223a302c2268656c64223a302c22617661696c61626c65223a313030302c22736974655f62616c616e6365223a6e756c6c2c2265787069726573223a6e756c6c7d0a	2026-12-25 11:46:39.227638+00
2	1a25324f7e874a3edcaf1613a97f967a	/v1/jobs 57728c01a4aaeecf7ee54343f41e0a744452ebb62414d964cb3a54012b3073ed	201	\\x7b22696473223a5b315d2c2267726f7570223a6e756c6c7d0a	2026-12-25 11:46:40.532284+00
2	c5b08863c45280dc93c127982f7317fb	/v1/jobs 62145be6f8887aae2966d54e06570a13849585de6eb7865d817386ceea8767c7	201	\\x7b22696473223a5b325d2c2267726f7570223a6e756c6c7d0a	2026-12-25 11:46:44.362143+00
2	ab69113b672b18de78eca36de3e94b9f	/v1/jobs 20a235e9ec310221314f1cd5e30837fc89ce5590d07940f335b87bd6619b021e	201	\\x7b22696473223a5b335d2c2267726f7570223a6e756c6c7d0a	2026-12-25 11:46:46.554232+00
2	91e8557d6875bdf5dc477b8bf8cada29	/v1/jobs 77f4d53c8af11336441bddf2ba0071c3ec6f219e6ddbc75e3893b2f39553ccae	201	\\x7b22696473223a5b345d2c2267726f7570223a6e756c6c7d0a	2026-12-25 11:46:48.518004+00
2	6614ef3a478c1973f064ca7e5d80f752	/v1/jobs d25c8c8b12db81986526a19c76c9071d523c4a06f2e0314c71384851ce80ff8b	201	\\x7b22696473223a5b355d2c2267726f7570223a6e756c6c7d0a	2026-12-25 11:46:50.283282+00
\.
COPY public.runs (attempt, number, job_id, node, started_at, ended_at) FROM stdin;
4f40dafaa7cfceaf	0	1	vm	2026-12-25 11:46:41.116+00	2026-12-25 11:46:42.626+00
8768703c1f905a5a	0	2	vm	2026-12-25 11:46:44.888+00	2026-12-25 11:46:45.586+00
28aa7f74f3c797b8	0	3	vm	2026-12-25 11:46:47.002+00	\N
\.
COPY public.secrets (job_id, data) FROM stdin;
\.
COPY public.settings (name, value) FROM stdin;
address	127.0.0.1:27200
trust	cce0eb37e56fa74b2ef6bfcc41b6e7aa0021a5f1f666c1362af065d54ffbccb4
\.
COPY public.tokens (digest, user_id, agent_id, created_at) FROM stdin;
e590139fc0ed87b338b4ce53c507d95d8fddef98116c4201acfd1a32b6530ffb	1	\N	2026-12-25 11:46:34.505403+00
b6e7c9f06a399e60e9bdaf61409493d5720d8d9e2e0bcaae316cc4afe41588ae	2	\N	2026-12-25 11:46:35.507227+00
5a30fb024620aed2b275f2399869f80780d39288169980bbac58c0d0de588f72	2	1	2026-12-25 11:46:37.188939+00
\.
COPY public.users (id, name, admin, disabled, created_at) FROM stdin;
1	admin	t	f	2026-12-25 11:46:33.203298+00
2	ada	f	f	2026-12-25 11:46:34.916213+00
\.
SELECT pg_catalog.setval('public.agents_id_seq', 1, true);
SELECT pg_catalog.setval('public.allocations_id_seq', 1, true);
SELECT pg_catalog.setval('public.fetches_id_seq', 2, true);
SELECT pg_catalog.setval('public.jobs_id_seq', 5, true);
SELECT pg_catalog.setval('public.ledger_id_seq', 9, true);
SELECT pg_catalog.setval('public.users_id_seq', 2, true);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.allocations
    ADD CONSTRAINT allocations_cluster_account_key UNIQUE (cluster, account);
ALTER TABLE ONLY public.allocations
    ADD CONSTRAINT allocations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (blob, start);
ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.fetches
    ADD CONSTRAINT fetches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT invites_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.rates
    ADD CONSTRAINT rates_pkey PRIMARY KEY (cluster, gpu);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (user_id, key);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (attempt, job_id, number);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);
CREATE INDEX attempts_live ON public.attempts USING btree (agent_id) WHERE (stage <> 'ended'::text);
CREATE INDEX attempts_of_job ON public.attempts USING btree (job_id);
CREATE UNIQUE INDEX clusters_name ON public.clusters USING btree (lower(name));
CREATE INDEX fetches_of_archive ON public.fetches USING btree (archive);
CREATE INDEX fetches_of_attempt ON public.fetches USING btree (attempt);
CREATE INDEX fetches_open ON public.fetches USING btree (id) WHERE (result IS NULL);
CREATE INDEX jobs_of_snapshot ON public.jobs USING btree (snapshot);
CREATE INDEX jobs_of_user ON public.jobs USING btree (user_id, id);
CREATE INDEX jobs_unstarted ON public.jobs USING btree (id) WHERE (state = ANY (ARRAY['waiting'::text, 'queued'::text]));
CREATE UNIQUE INDEX users_name ON public.users USING btree (lower(name));
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER keep_balance AFTER INSERT ON public.ledger FOR EACH ROW EXECUTE FUNCTION public.add_to_balance();
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.allocations
    ADD CONSTRAINT allocations_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES public.agents(id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_allocation_id_fkey FOREIGN KEY (allocation_id) REFERENCES public.allocations(id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_blob_fkey FOREIGN KEY (blob) REFERENCES public.blobs(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.fetches
    ADD CONSTRAINT fetches_archive_fkey FOREIGN KEY (archive) REFERENCES public.blobs(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.fetches
    ADD CONSTRAINT fetches_attempt_fkey FOREIGN KEY (attempt) REFERENCES public.attempts(token);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT invites_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES public.agents(id);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT invites_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_snapshot_fkey FOREIGN KEY (snapshot) REFERENCES public.blobs(key) ON DELETE SET NULL;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_allocation_id_fkey FOREIGN KEY (allocation_id) REFERENCES public.allocations(id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_attempt_fkey FOREIGN KEY (attempt) REFERENCES public.attempts(token);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.rates
    ADD CONSTRAINT rates_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_attempt_fkey FOREIGN KEY (attempt) REFERENCES public.attempts(token);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES public.agents(id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
