CREATE TABLE conversations (id INTEGER PRIMARY KEY, task TEXT NOT NULL, messages TEXT NOT NULL, rubric TEXT NOT NULL);
CREATE TABLE replies (
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations,
    model TEXT NOT NULL,
    text TEXT NOT NULL,
    score REAL NOT NULL
);
CREATE TABLE assignments (
    person INTEGER NOT NULL REFERENCES people,
    place INTEGER NOT NULL,
    conversation INTEGER NOT NULL REFERENCES conversations,
    replies TEXT NOT NULL,
    PRIMARY KEY (person, place)
);
CREATE TABLE ratings (
    person INTEGER NOT NULL REFERENCES people,
    reply INTEGER NOT NULL REFERENCES replies,
    helpfulness INTEGER,
    tone INTEGER,
    PRIMARY KEY (person, reply)
);
CREATE TABLE wishes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person INTEGER NOT NULL REFERENCES people,
    conversation INTEGER NOT NULL REFERENCES conversations,
    text TEXT NOT NULL,
    points INTEGER NOT NULL,
    axis TEXT NOT NULL,
    UNIQUE (person, conversation, text)
);
