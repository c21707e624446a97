//! Commands for lists.

mod ends;
mod positions;

use super::Group;
use super::prelude::*;
use crate::store::Kind;
use crate::types::list::Elements;

pub static GROUP: Group = Group {
    name: "list",
    summary: "Queues, stacks and logs",
    kind: Some(Kind::List),
    parts: &[ends::COMMANDS, positions::COMMANDS],
};

fn reply_with_elements(db: &mut Reader, out: &mut Replies, mut elements: Elements) -> Result {
    out.array(elements.remaining())?;
    while let Some(element) = elements.next(db)? {
        out.bulk(element)?;
    }
    Ok(())
}
