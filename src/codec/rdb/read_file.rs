//! Reads an RDB file.

use std::io::BufRead;

use super::input::Input;
use super::read_value::{self, Content};
use super::{Version, opcode};
use crate::codec::model::{Head, KeyName, SHOWN_BYTES, Take};
use crate::codec::omissions::{ForeignKey, Intake, Omissions};
use crate::error::{Error, Result};
use crate::store::{DbIndex, Millis};
use crate::text::quote::quoted;

/// Files older than this end without a checksum.
const FIRST_WITH_CHECKSUM: Version = Version(5);
/// `redis-cli --rdb -` leaves the server's mark for the end of a transfer in its output.
const TRANSFER_MARK_BYTES: u64 = 40;

fn version_digits(start: &[u8]) -> Option<&[u8]> {
    start.strip_prefix(b"REDIS").or_else(|| start.strip_prefix(b"VALKEY"))
}

pub fn is_rdb(start: &[u8]) -> bool {
    version_digits(start).is_some()
}

/// Returns the length of the RDB data. If commands follow, as in an append-only file, `source` is
/// left at the first of them.
pub fn read(mut source: impl BufRead, sink: &mut dyn Intake, omissions: &mut Omissions) -> Result<u64> {
    let mut input = Input::new(&mut source);
    let (result, end) = (read_all(&mut input, sink, omissions), input.position);
    result.and_then(|()| check_rest(source)).map(|()| end).map_err(|error| match error {
        Error::Usage(why) => Error::usage(format_args!("byte {end}: {why}")),
        other => other,
    })
}

fn check_rest(mut source: impl BufRead) -> Result {
    if let [] | [b'*' | b'#', ..] = source.fill_buf().map_err(Error::usage)? {
        return Ok(());
    }
    let mut input = Input::new(&mut source);
    let is_mark = input.bytes(TRANSFER_MARK_BYTES).is_ok_and(|mark| mark.iter().all(u8::is_ascii_hexdigit));
    match is_mark && input.is_done()? {
        true => Ok(()),
        false => Err(Error::usage("there is more after the end of the RDB data, and it is no command")),
    }
}

fn read_all(input: &mut Input, sink: &mut dyn Intake, omissions: &mut Omissions) -> Result {
    let header: [u8; 9] = input.array()?;
    let number = version_digits(&header).and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
    let number = number.ok_or_else(|| Error::usage("this is not an RDB file"))?;
    let version = Version::known(number).ok_or_else(|| {
        Error::usage(format_args!("RDB version {number} is newer than those of Redis 8.8 and Valkey 9.1"))
    })?;
    let mut file = File { input, sink, omissions, version, db: 0, key: Vec::new() };
    while file.record()? {}
    file.checksum()
}

struct File<'f, 's> {
    input: &'f mut Input<'s>,
    sink: &'f mut dyn Intake,
    omissions: &'f mut Omissions,
    version: Version,
    db: u64,
    key: Vec<u8>,
}

impl File<'_, '_> {
    /// Reads up to the end of the next key. False if the file ends first.
    fn record(&mut self) -> Result<bool> {
        let (mut deadline, mut has_metadata) = (None, false);
        loop {
            let input = &mut *self.input;
            match input.byte()? {
                opcode::END => return Ok(false),
                opcode::SELECT => self.db = input.length()?,
                opcode::DEADLINE => deadline = Some(input.millis()?),
                opcode::DEADLINE_SECONDS => {
                    deadline = Some(i64::from(u32::from_le_bytes(input.array()?)) * 1000)
                }
                opcode::DATABASE_SIZES => input.skip_lengths(2)?,
                opcode::SLOT_SIZES => input.skip_lengths(3)?,
                opcode::IDLE_TIME => input.skip_lengths(1)?,
                opcode::FREQUENCY => input.skip(1)?,
                opcode::PROPERTY => input.skip_string().and_then(|()| input.skip_string())?,
                // Modules save this even when they have never been used, so it is no reason to stop.
                opcode::MODULE_STATE => {
                    let module = read_value::skip_module(input)?;
                    self.omissions.note(format_args!("the settings of module {module} are not kept"))?;
                }
                opcode::FUNCTIONS => {
                    let code = input.string(&mut self.key)?;
                    let title = code[..code.len().min(SHOWN_BYTES)].split(|&byte| byte == b'\n').next();
                    let library = format!("function library {}", quoted(title.unwrap_or_default()));
                    self.omissions.unsupported(library, "rkv runs no functions")?;
                }
                opcode::KEY_METADATA_OR_SLOT_IMPORT if self.version == Version::VALKEY_9 => {
                    return Err(Error::usage(
                        "the file was saved during a slot migration; save it again afterwards",
                    ));
                }
                opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                    read_value::skip_key_metadata(input)?;
                    has_metadata = true;
                }
                tag => return self.key(tag, deadline, has_metadata).map(|()| true),
            }
        }
    }

    fn key(&mut self, tag: u8, deadline: Option<Millis>, has_metadata: bool) -> Result {
        let key = self.input.string(&mut self.key)?;
        let name = KeyName(self.db, key);
        let is_wanted = self.sink.admits(name);
        if has_metadata && is_wanted {
            self.omissions.unsupported(format_args!("a module's data about {name}"), "rkv has no modules")?;
        }
        let content = read_value::content(self.input, tag, self.version);
        let db = self.db.try_into().ok().and_then(DbIndex::new);
        let why = match (content.map_err(|error| name.blame(error))?, db) {
            (Content::Value(kind), Some(db)) if is_wanted => {
                let parts = |take: Take| read_value::parts(self.input, tag, take);
                return read_value::deliver(
                    Head { db, key, kind, deadline },
                    self.sink,
                    self.omissions,
                    parts,
                );
            }
            (Content::Value(_), _) => {
                read_value::parts(self.input, tag, &mut |_| Ok(())).map_err(|error| name.blame(error))?;
                "rkv has databases 0 to 15".to_owned()
            }
            (Content::Foreign(why), _) => why,
        };
        if is_wanted {
            self.sink.foreign(ForeignKey { name, deadline, why: &why }, self.omissions)
        } else {
            Ok(())
        }
    }

    fn checksum(&mut self) -> Result {
        let computed = self.input.checksum();
        let has_checksum = self.version >= FIRST_WITH_CHECKSUM;
        match if has_checksum { u64::from_le_bytes(self.input.array()?) } else { 0 } {
            0 => self.omissions.note("the file was saved without a checksum, so none was verified"),
            stated if stated == computed => Ok(()),
            _ => Err(Error::usage("the checksum is wrong, so the file is damaged")),
        }
    }
}
