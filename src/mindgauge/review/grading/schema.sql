CREATE TABLE drawn (
    task TEXT PRIMARY KEY,
    sample INTEGER NOT NULL,
    stratum TEXT NOT NULL,
    chance REAL NOT NULL
);

-- A drawn reply that has text to review. No model's name, verdict or points are copied here, so no page can show them.
CREATE TABLE replies (
    task TEXT PRIMARY KEY REFERENCES drawn,
    material TEXT NOT NULL,
    sha256 TEXT NOT NULL -- Of the reply as the run holds it.
);

CREATE TABLE assignments (
    reviewer INTEGER NOT NULL REFERENCES people,
    place INTEGER NOT NULL, -- In the reviewer's own list.
    task TEXT NOT NULL REFERENCES replies,
    questions INTEGER NOT NULL,
    skip TEXT, -- The reason, which may be empty, where the reviewer skipped this reply.
    PRIMARY KEY (reviewer, place),
    UNIQUE (task, reviewer)
);

CREATE TABLE answers (
    reviewer INTEGER NOT NULL,
    place INTEGER NOT NULL,
    question INTEGER NOT NULL, -- From 1.
    choice TEXT, -- Such as met, cannot tell, or 0 to 100. Null where there is only a note.
    note TEXT NOT NULL,
    PRIMARY KEY (reviewer, place, question),
    FOREIGN KEY (reviewer, place) REFERENCES assignments
);
