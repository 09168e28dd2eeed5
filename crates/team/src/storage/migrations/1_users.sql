-- Each record is JSON.
CREATE TABLE users (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- A user's secrets, their sign-ins to servers, and the identity provider's refresh token.
CREATE TABLE credentials (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    encrypted TEXT NOT NULL,
    PRIMARY KEY (user_id, name)
);

-- The clients that a user has let in. No token is stored.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    record TEXT NOT NULL
);
