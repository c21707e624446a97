//! What DUMP gives and RESTORE takes: a tag, the value, a version and a checksum.

use super::input::Input;
use super::output::Output;
use super::read_value::{self, Content, Remark};
use super::write_value::Plan;
use super::{CRC, Version, opcode};
use crate::codec::model::Take;
use crate::error::Result;
use crate::spill::spool::Spool;
use crate::store::{Reader, Record};

pub fn dump(db: &mut Reader, record: &Record<&[u8]>, plan: Plan) -> Result<Spool> {
    let mut out = Output::default();
    out.raw(&[plan.tag])?;
    plan.write(db, record, &mut out)?;
    out.raw(&plan.version.0.to_le_bytes())?;
    out.sealed()
}

#[derive(Debug, Clone, Copy)]
pub struct Payload<'a> {
    body: &'a [u8],
    version: Version,
}

impl<'a> Payload<'a> {
    /// `None` if the version or the checksum is wrong. As in Redis, a checksum of 0 is not checked.
    pub fn verify(bytes: &'a [u8]) -> Option<Self> {
        let (covered, stated) = bytes.split_last_chunk()?;
        let (body, version) = covered.split_last_chunk()?;
        let (version, stated) = (Version::known(u16::from_le_bytes(*version))?, u64::from_le_bytes(*stated));
        (stated == 0 || stated == CRC.checksum(covered)).then_some(Self { body, version })
    }

    pub fn content(mut self) -> Result<Content> {
        let mut input = Input::new(&mut self.body);
        match input.byte()? {
            opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                Ok(Content::Foreign("it carries a module's data".to_owned()))
            }
            tag => read_value::content(&mut input, tag, self.version),
        }
    }

    /// Reads the value that [`Self::content`] found.
    pub fn parts(mut self, take: Take) -> Result<Remark> {
        let mut input = Input::new(&mut self.body);
        let tag = input.byte()?;
        read_value::content(&mut input, tag, self.version)?;
        read_value::parts(&mut input, tag, take)
    }
}
