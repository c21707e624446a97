//! Locks, caches, queues and rate limits, built from ordinary commands.
