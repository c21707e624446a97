//! Differences that were found once, with the replies that Redis gave. These need no Redis.
