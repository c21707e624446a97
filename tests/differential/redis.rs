//! A Redis on the shared clock, and one pipelined connection to it.

use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use rkv::store::Millis;
use tempfile::TempDir;

use crate::clock::{START, SharedClock};
use crate::resp::{Resp, write_command};
use crate::support::server::{Server, peer_program, wait_until};
use crate::{Words, words};

/// Redis counts what has expired, in DBSIZE and HLEN, until it notices. This makes it notice.
const NOTICE_EXPIRY: &str = "
    for db = 0, 15 do
        redis.call('select', db)
        for _, key in ipairs(redis.call('scan', 0, 'count', 1000000)[2]) do
            if redis.call('type', key).ok == 'hash' then redis.call('hrandfield', key) end
        end
    end";

/// In the millisecond of a deadline, Redis's commands see the key or field but its sweep removes it.
const SOMETHING_IS_DUE: &str = "
    for db = 0, 15 do
        redis.call('select', db)
        for _, key in ipairs(redis.call('keys', '*')) do
            local deadlines = {}
            if redis.call('type', key).ok == 'hash' then
                local fields = redis.call('hkeys', key)
                deadlines = redis.call('hpexpiretime', key, 'fields', #fields, unpack(fields))
            end
            table.insert(deadlines, redis.call('pexpiretime', key))
            for _, deadline in ipairs(deadlines) do
                if deadline == tonumber(ARGV[1]) then return 1 end
            end
        end
    end";

pub struct Redis {
    _server: Server,
    pub clock: SharedClock,
    connection: BufReader<UnixStream>,
    unsent: Vec<u8>,
    unanswered: usize,
    replies: Vec<Resp>,
}

impl Redis {
    pub fn start() -> Self {
        let (clock, folder) = (SharedClock::new(), TempDir::new().unwrap());
        let child = clock
            .govern(&mut Command::new(peer_program("redis", "redis-server")))
            .args(["--port", "0", "--save", "", "--unixsocket", "socket"])
            // SORT ALPHA follows the server's locale.
            .env("LC_ALL", "C")
            .current_dir(&folder)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let server = Server { child, folder, ports: Default::default() };
        wait_until("Redis has started", || UnixStream::connect(server.socket()).is_ok());
        let stream = UnixStream::connect(server.socket()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let connection = BufReader::new(stream);
        Self { _server: server, clock, connection, unsent: Vec::new(), unanswered: 0, replies: Vec::new() }
    }

    /// Empties it, and chooses RESP2 or RESP3.
    pub fn reset(&mut self, protocol: u8) {
        for line in ["reset", "flushall", &format!("hello {protocol}")] {
            assert!(!self.ask(&words(line)).is_error());
        }
        self.clock.set(START);
    }

    /// Returns the new time, which may be a little later than asked for.
    pub fn advance_clock(&mut self, by: Millis) -> Millis {
        let now = (self.clock.now() + by..).find(|&now| self.eval(SOMETHING_IS_DUE, now).int() == 0).unwrap();
        self.clock.set(now);
        self.eval(NOTICE_EXPIRY, now);
        now
    }

    fn eval(&mut self, script: &str, now: Millis) -> Resp {
        let reply = self.ask(&["eval", script, "0", &now.to_string()].map(Vec::from).to_vec());
        assert!(!reply.is_error(), "{reply}");
        reply
    }

    /// Queues a command, whose reply [`Self::take_replies`] will hold.
    pub fn send(&mut self, command: &Words) {
        write_command(&mut self.unsent, command);
        self.unanswered += 1;
    }

    /// Runs a command after those queued, and keeps its reply apart from theirs.
    pub fn ask(&mut self, command: &Words) -> Resp {
        self.ask_all(std::slice::from_ref(command)).remove(0)
    }

    pub fn ask_all(&mut self, commands: &[Words]) -> Vec<Resp> {
        commands.iter().for_each(|command| self.send(command));
        self.catch_up();
        self.replies.split_off(self.replies.len() - commands.len())
    }

    /// Asks `command` about one key.
    pub fn about(&mut self, command: &str, key: &[u8]) -> Resp {
        self.ask(&[words(command), vec![key.to_vec()]].concat())
    }

    pub fn take_replies(&mut self) -> Vec<Resp> {
        self.catch_up();
        std::mem::take(&mut self.replies)
    }

    fn catch_up(&mut self) {
        self.connection.get_mut().write_all(&std::mem::take(&mut self.unsent)).unwrap();
        for _ in 0..std::mem::take(&mut self.unanswered) {
            self.replies.push(Resp::read(&mut self.connection).expect("Redis has gone"));
        }
    }
}
