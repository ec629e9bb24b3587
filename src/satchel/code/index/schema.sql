-- Narrow, because every command reads all of it.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,
    searchable INTEGER NOT NULL,
    left_out TEXT NOT NULL,
    role TEXT NOT NULL,
    length INTEGER NOT NULL
);
CREATE TABLE links (file INTEGER PRIMARY KEY, defines TEXT NOT NULL, uses TEXT NOT NULL);
CREATE TABLE outlines (file INTEGER PRIMARY KEY, symbols BLOB NOT NULL);
CREATE TABLE contents (file INTEGER PRIMARY KEY, chunks BLOB NOT NULL, postings BLOB NOT NULL);
CREATE TABLE names (name TEXT NOT NULL, file INTEGER NOT NULL, PRIMARY KEY (name, file)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5(terms, content='', tokenize='ascii');
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, row);
