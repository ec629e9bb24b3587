-- For SQLite and PostgreSQL alike. records.py says what the columns mean.
CREATE TABLE tasks (
    id SERIAL PRIMARY KEY,
    title TEXT NOT NULL,
    repo TEXT NOT NULL,
    remote TEXT NOT NULL,
    base TEXT NOT NULL,
    branch TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    acceptance TEXT NOT NULL,
    ticket_url TEXT NOT NULL,
    plan INTEGER,
    name TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    problem TEXT NOT NULL DEFAULT '',
    message TEXT NOT NULL DEFAULT '',
    warning TEXT NOT NULL DEFAULT '',
    run INTEGER NOT NULL DEFAULT 0,
    dispatched INTEGER NOT NULL DEFAULT 0,  -- the last run that the engine was given
    worktree TEXT NOT NULL DEFAULT '',
    head TEXT NOT NULL DEFAULT '',
    pull INTEGER,
    pull_url TEXT NOT NULL DEFAULT '',
    tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION NOT NULL,
    UNIQUE (plan, name)
);

CREATE INDEX tasks_by_state ON tasks (state, id);

CREATE TABLE dependencies (
    task INTEGER NOT NULL REFERENCES tasks,
    predecessor INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (task, predecessor)
);

CREATE INDEX dependencies_by_predecessor ON dependencies (predecessor);

CREATE TABLE runs (
    task INTEGER NOT NULL REFERENCES tasks,
    number INTEGER NOT NULL,
    prompt TEXT NOT NULL,
    context TEXT NOT NULL,
    author TEXT NOT NULL,
    automatic INTEGER NOT NULL,
    phase TEXT NOT NULL,
    start_tree TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    problem TEXT NOT NULL DEFAULT '',
    message TEXT NOT NULL DEFAULT '',
    stopped TEXT NOT NULL DEFAULT '',
    reply TEXT NOT NULL DEFAULT '',
    checks TEXT NOT NULL DEFAULT '',
    cancelling INTEGER NOT NULL DEFAULT 0,
    worker TEXT NOT NULL DEFAULT '',
    fence INTEGER NOT NULL DEFAULT 0,
    tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION,
    fill INTEGER NOT NULL DEFAULT 0,
    capacity INTEGER NOT NULL DEFAULT 0,
    seconds DOUBLE PRECISION NOT NULL DEFAULT 0,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION,
    PRIMARY KEY (task, number)
);

CREATE TABLE events (
    task INTEGER NOT NULL REFERENCES tasks,
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- in the order of writing, over all runs of the task
    data TEXT NOT NULL,  -- the event as JSON
    PRIMARY KEY (task, run, number)
);

CREATE UNIQUE INDEX events_by_position ON events (task, position);

-- Kept apart from `tasks` for its size.
CREATE TABLE work (
    task INTEGER PRIMARY KEY REFERENCES tasks,
    diff TEXT NOT NULL DEFAULT '',
    bundle TEXT DEFAULT ''  -- what is not pushed yet, as a git bundle in base64; NULL if that is too large
);

CREATE TABLE plans (
    id SERIAL PRIMARY KEY,
    request TEXT NOT NULL,
    text TEXT NOT NULL,
    folder TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION NOT NULL
);

-- Each ticket, comment and failed check that has been acted on.
CREATE TABLE items (key TEXT PRIMARY KEY);

-- A comment on a ticket, or for one run on a pull request, that is kept up to date.
CREATE TABLE reports (
    key TEXT PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    run INTEGER,
    tracker TEXT NOT NULL,
    target TEXT NOT NULL,
    sent TEXT NOT NULL DEFAULT '',
    due INTEGER NOT NULL DEFAULT 1,  -- changes since it was sent
    held_until DOUBLE PRECISION NOT NULL DEFAULT 0
);

CREATE INDEX reports_by_task ON reports (task);

CREATE INDEX reports_due ON reports (due);

CREATE TABLE workers (id TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL);

-- When each source was last polled, by any worker, and what went wrong.
CREATE TABLE polls (source TEXT PRIMARY KEY, time DOUBLE PRECISION NOT NULL, error TEXT NOT NULL DEFAULT '');
