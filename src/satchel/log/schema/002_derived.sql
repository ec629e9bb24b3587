-- Derived files belong to one generation of the log. Removing text from the log begins another.
INSERT INTO meta VALUES ('generation', 'g' || lower(hex(randomblob(6))));

-- The events that changed after they were stored, each under the mark of its latest change.
CREATE TABLE revisions (
    mark INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL,
    number INTEGER NOT NULL,
    UNIQUE (session, number)
);

CREATE TRIGGER event_revised AFTER UPDATE ON events
WHEN old.undone != new.undone OR old.data != new.data OR old.text != new.text BEGIN
    REPLACE INTO revisions (session, number) VALUES (new.session, new.number);
END;
