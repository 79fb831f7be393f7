CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- A row for each write that changed a memory. states.py says why.
CREATE TABLE states (version INTEGER PRIMARY KEY, stamp INTEGER NOT NULL);

-- Free text and vectors are only ever appended, so SQLite never moves them between pages and
-- leaves no stray copy. To erase one is to overwrite it with zeros where it lies.
CREATE TABLE texts (id INTEGER PRIMARY KEY, value NOT NULL);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, value NOT NULL);

CREATE TABLE scopes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL,
    user TEXT NOT NULL,
    agent TEXT NOT NULL,
    run TEXT NOT NULL,
    audience TEXT NOT NULL,
    erasures INTEGER NOT NULL DEFAULT 0,
    UNIQUE (user, namespace, agent, run, audience)
);
CREATE INDEX scopes_by_run ON scopes (run, user);

-- The members of each audience.
CREATE TABLE readers (
    reader TEXT NOT NULL,
    user TEXT NOT NULL,
    scope INTEGER NOT NULL,
    PRIMARY KEY (reader, user, scope)
) WITHOUT ROWID;
CREATE INDEX readers_by_scope ON readers (scope);

-- Times are microseconds since 1970, UTC. `version` is that of the write that last changed the
-- row, by which an index finds what it has not seen. A deleted memory keeps its row.
CREATE TABLE memories (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    scope INTEGER NOT NULL,
    version INTEGER NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0,
    text INTEGER NOT NULL,
    metadata INTEGER,
    vector INTEGER NOT NULL,
    layer TEXT NOT NULL,
    speaker TEXT NOT NULL,
    role TEXT NOT NULL,
    session TEXT NOT NULL,
    time INTEGER,
    valid_until INTEGER,
    expires_at INTEGER,
    utility REAL NOT NULL,
    confidence REAL NOT NULL,
    do_not_consolidate INTEGER NOT NULL,
    sources TEXT,
    parents TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    accessed_at INTEGER,
    access_count INTEGER NOT NULL,
    utc_offset INTEGER NOT NULL DEFAULT 0,  -- Of `time`, in seconds.
    replaces TEXT,
    notes TEXT,
    digest INTEGER,
    in_place_of INTEGER  -- The row that it was rewritten from. It never changes.
);
CREATE INDEX memories_by_digest ON memories (scope, digest) WHERE digest NOTNULL;
CREATE INDEX memories_by_version ON memories (scope, version);
CREATE INDEX memories_by_row ON memories (scope, row);

-- Which memory was derived from which. Erasure follows these links.
CREATE TABLE lineage (
    parent TEXT NOT NULL,
    child INTEGER NOT NULL,
    PRIMARY KEY (parent, child)
) WITHOUT ROWID;
CREATE INDEX lineage_by_child ON lineage (child);

-- Every text, metadata and vector that a memory has had is named by a row of its history.
CREATE TABLE history (
    row INTEGER NOT NULL,
    id INTEGER NOT NULL,
    event TEXT NOT NULL,
    old_text INTEGER,
    new_text INTEGER,
    metadata INTEGER,
    vector INTEGER,
    reason INTEGER,
    at INTEGER NOT NULL,
    PRIMARY KEY (row, id)
) WITHOUT ROWID;

-- The side records of side_records.py. They are unrelated to the `notes` column of `memories`.
CREATE TABLE notes (
    scope INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    value INTEGER NOT NULL,
    about TEXT NOT NULL,
    PRIMARY KEY (scope, kind, key)
) WITHOUT ROWID;

CREATE TABLE entities (
    id INTEGER PRIMARY KEY,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    metadata TEXT,
    created_at,
    updated_at,
    UNIQUE (namespace, name)
);
CREATE TABLE relationships (
    id INTEGER PRIMARY KEY,
    namespace TEXT NOT NULL,
    from_entity TEXT NOT NULL,
    to_entity TEXT NOT NULL,
    rel_type TEXT NOT NULL,
    weight REAL NOT NULL,
    metadata TEXT,
    created_at,
    updated_at,
    UNIQUE (namespace, from_entity, to_entity, rel_type)
);
CREATE INDEX relationships_by_target ON relationships (namespace, to_entity);
CREATE TABLE attributes (
    id INTEGER PRIMARY KEY,
    namespace TEXT NOT NULL,
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    created_at,
    updated_at,
    UNIQUE (namespace, entity, key)
);
CREATE INDEX attributes_by_key ON attributes (namespace, key);
