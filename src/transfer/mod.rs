//! Values outside the file: JSON Lines, and Redis's RDB files and DUMP payloads.
