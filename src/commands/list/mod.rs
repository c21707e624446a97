//! Commands for lists.

mod ends;
mod positions;

use super::Group;
use super::prelude::*;
use crate::store::{Cursor, Kind};

pub static GROUP: Group = Group {
    name: "list",
    summary: "Queues, stacks and logs",
    kind: Some(Kind::List),
    parts: &[ends::COMMANDS, positions::COMMANDS],
};

fn reply_with_elements(db: &mut Reader, out: &mut Replies, mut elements: Cursor) -> Result {
    out.array(elements.remaining())?;
    while let Some((_, element)) = elements.next(db)? {
        out.bulk(element)?;
    }
    Ok(())
}
