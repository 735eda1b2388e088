CREATE TABLE conversations (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL UNIQUE,
    messages TEXT NOT NULL,
    slices TEXT NOT NULL,
    cluster TEXT,
    voting INTEGER NOT NULL DEFAULT 0 -- Set when both writers have finished, and never cleared.
);

-- One expert's part in one conversation.
CREATE TABLE seats (
    conversation INTEGER NOT NULL REFERENCES conversations,
    expert INTEGER NOT NULL REFERENCES people,
    place INTEGER NOT NULL, -- In the expert's own list.
    writes INTEGER NOT NULL DEFAULT 0,
    written INTEGER NOT NULL DEFAULT 0,
    voted INTEGER NOT NULL DEFAULT 0,
    passed INTEGER NOT NULL DEFAULT 0,
    acuity TEXT,
    rejection TEXT, -- The reason, where this expert found the conversation unrealistic.
    UNIQUE (conversation, expert),
    UNIQUE (expert, place)
);

-- With neither an author nor a model, a criterion came in the organizer's file.
CREATE TABLE criteria (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations,
    author INTEGER REFERENCES people,
    model TEXT,
    text TEXT NOT NULL DEFAULT '',
    points REAL,
    axis TEXT,
    merged_into INTEGER REFERENCES criteria,
    merged_by INTEGER REFERENCES people -- Nobody, where the two have the same words.
);
CREATE INDEX criteria_by_conversation ON criteria (conversation);

CREATE TABLE votes (
    criterion INTEGER NOT NULL REFERENCES criteria,
    expert INTEGER NOT NULL REFERENCES people,
    stance TEXT,
    points REAL,
    axis TEXT,
    PRIMARY KEY (criterion, expert)
);
