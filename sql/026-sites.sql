-- What each agent tells the lab about its cluster, for `berth connect`.

CREATE TABLE site_reports (
    agent_id   bigint PRIMARY KEY REFERENCES agents,
    cluster_id text,
    profile    text
);
