-- Narrow, because every command reads all of it. A file that changes gets a new id.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,
    ready INTEGER NOT NULL,
    left_out TEXT NOT NULL,
    language TEXT NOT NULL,
    role TEXT NOT NULL,
    length INTEGER NOT NULL
);
CREATE TABLE parts (file INTEGER NOT NULL, part TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (file, part));
CREATE TABLE names (name TEXT NOT NULL, file INTEGER NOT NULL, PRIMARY KEY (name, file)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5(terms, content='', tokenize='ascii');
-- Fewer, larger merges: one process writes while the others wait for it.
INSERT INTO search (search, rank) VALUES ('automerge', 16);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, row);
