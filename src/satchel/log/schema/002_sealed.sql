-- Events from which `forget` took a copy of something. Reading the transcript again leaves them as they are.
CREATE TABLE sealed (
    session INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;
