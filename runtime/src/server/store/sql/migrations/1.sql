-- A `key`, `owner` or `context` is a digest that has the principal in it.

-- The agent that the store belongs to, as JSON. One that starts while there is no row takes it.
CREATE TABLE a2a_agent (
    one  {key} PRIMARY KEY,
    body {bytes} NOT NULL
);

CREATE TABLE a2a_tasks (
    -- The time of creation in microseconds, times 1024, plus a little. It orders related rows.
    number       {key} PRIMARY KEY,
    key          {bytes} NOT NULL UNIQUE,
    owner        {bytes} NOT NULL,
    context      {bytes} NOT NULL,
    -- The name of a TaskState, or REPLY for a task that its caller got as a message.
    state        TEXT NOT NULL,
    -- The time of the status in milliseconds, times a million, plus a count that breaks ties.
    updated      BIGINT NOT NULL,
    turn         BIGINT NOT NULL,
    attempt      BIGINT NOT NULL,
    -- The `sequence` of the latest event.
    version      BIGINT NOT NULL,
    -- The holder's number for its latest change in this turn, so that none is made twice.
    serial       BIGINT NOT NULL,
    -- The replica that runs the turn or attends the wait.
    holder       BIGINT,
    has_webhooks BIGINT NOT NULL,
    principal    {bytes} NOT NULL,
    id           {bytes} NOT NULL,
    skill        {bytes} NOT NULL
);
CREATE INDEX a2a_tasks_by_status ON a2a_tasks (owner, state, updated, number);
CREATE INDEX a2a_tasks_by_context ON a2a_tasks (context);
CREATE INDEX a2a_tasks_by_holder ON a2a_tasks (holder) WHERE holder IS NOT NULL;

-- A task is its events, applied in order. Each is a StreamResponse as JSON, and is never changed.
-- Kinds: 0 the task or a status, 1 a message, 2 a chunk. Two more are replaced in place, at
-- sequence 0: 3 what the handler saved, 4 the request of a turn that may be run again.
CREATE TABLE a2a_entries (
    task     BIGINT NOT NULL,
    kind     BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    body     {bytes} NOT NULL,
    PRIMARY KEY (task, kind, sequence)
);

-- The messageIds that have been used.
CREATE TABLE a2a_receipts (
    key  {bytes} PRIMARY KEY,
    task BIGINT NOT NULL
){narrow};
CREATE INDEX a2a_receipts_by_task ON a2a_receipts (task);

-- Summed over the shards, which keep replicas out of each other's way, the size of each list.
CREATE TABLE a2a_counts (
    owner {bytes} NOT NULL,
    state TEXT NOT NULL,
    shard BIGINT NOT NULL,
    tasks BIGINT NOT NULL,
    PRIMARY KEY (owner, state, shard)
){narrow};

-- The leases. Replica 0 is always dead, and holds the turns that have been let go of.
CREATE TABLE a2a_replicas (
    number  {key} PRIMARY KEY,
    expires BIGINT NOT NULL
);
INSERT INTO a2a_replicas VALUES (0, 0);

-- The outbox of a webhook is its task's events after `sent`, up to `latest`.
CREATE TABLE a2a_webhooks (
    key      {bytes} PRIMARY KEY,
    task     BIGINT NOT NULL,
    sent     BIGINT NOT NULL,
    latest   BIGINT NOT NULL,
    -- When to make the next attempt or, with a ticket, when its claim lapses.
    due      BIGINT,
    ticket   BIGINT,
    failures BIGINT NOT NULL,
    body     {bytes} NOT NULL
);
CREATE INDEX a2a_webhooks_by_task ON a2a_webhooks (task);
CREATE INDEX a2a_webhooks_by_due ON a2a_webhooks (due) WHERE due IS NOT NULL;

CREATE TABLE a2a_files (
    key     {bytes} PRIMARY KEY,
    context {bytes} NOT NULL,
    since   BIGINT NOT NULL,
    body    {bytes} NOT NULL
);
CREATE INDEX a2a_files_by_age ON a2a_files (since);
