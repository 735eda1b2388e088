-- Format 1 of run.db. A change here needs a migration in database.py.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE tasks (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

-- Every attempt at a call, whatever came of it. Token counts are null where the server gave none.
CREATE TABLE attempts (
    role TEXT NOT NULL, kind TEXT NOT NULL, task TEXT NOT NULL, variant TEXT NOT NULL,
    sample INTEGER NOT NULL, step INTEGER NOT NULL, item INTEGER NOT NULL,
    at REAL NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL, served_model TEXT,
    input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER, reasoning INTEGER,
    cost REAL, batch INTEGER NOT NULL,
    inherited INTEGER NOT NULL DEFAULT 0  -- paid for by the run that this one regrades
);

CREATE TABLE replies (
    task TEXT NOT NULL, variant TEXT NOT NULL, sample INTEGER NOT NULL, step INTEGER NOT NULL,
    outcome TEXT NOT NULL, gap TEXT, detail TEXT NOT NULL,
    text TEXT NOT NULL, reasoning TEXT NOT NULL, transcript TEXT,
    PRIMARY KEY (task, variant, sample, step)
);

-- `item` is the criterion's place in the rubric, and 0 for a rating. An ungraded verdict has a gap and no value.
CREATE TABLE verdicts (
    task TEXT NOT NULL, variant TEXT NOT NULL, sample INTEGER NOT NULL, step INTEGER NOT NULL, item INTEGER NOT NULL,
    value REAL, probability REAL, gap TEXT,
    judge TEXT NOT NULL, mode TEXT NOT NULL, repeat INTEGER NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (task, variant, sample, step, item),
    CHECK ((value IS NULL) <> (gap IS NULL))
);

-- Departures from the protocol that only came to light in a call.
CREATE TABLE deviations (role TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (role, text));

-- A batch is written down before it is submitted, so `id` is null until the provider has answered.
CREATE TABLE batches (
    tag TEXT PRIMARY KEY, role TEXT NOT NULL, id TEXT, at REAL NOT NULL, size INTEGER NOT NULL,
    collected INTEGER NOT NULL DEFAULT 0
);

-- Calls that wait on a batch, and then their results until the job has read them.
CREATE TABLE batch_calls (call TEXT PRIMARY KEY, tag TEXT NOT NULL, custom_id TEXT NOT NULL UNIQUE, result TEXT);
