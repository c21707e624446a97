//! JSON Merge Patch, RFC 7396.

use std::borrow::Cow;

use super::scan::{self, Child, Type};
use super::{Change, Document, Edit, Item, Place, Step};
use crate::error::Result;
use crate::store::Reader;

/// What `patch` makes of a value that is missing or no object.
fn merged_into_nothing(patch: &str) -> Cow<'_, str> {
    if Type::of(patch) != Type::Object || !patch.contains(":null") {
        return patch.into();
    }
    let kept = scan::children(patch).filter(|member| member.value != "null");
    let members: Vec<_> = kept.map(|member| (member.name, merged_into_nothing(member.value))).collect();
    scan::join(Type::Object, members.iter().map(|(name, value)| Child { name, value })).into()
}

impl Document {
    /// Adds to `changes` those that merge `patch` into `item`, which is at `place`.
    pub fn plan_merge<'a>(
        &self,
        db: &mut Reader,
        place: Place<'a>,
        item: &Item,
        patch: &'a str,
        changes: &mut Vec<Change<'a>>,
    ) -> Result {
        if Type::of(patch) != Type::Object || item.kind() != Type::Object {
            changes.push(Change { place, edit: Edit::Replace(merged_into_nothing(patch)) });
            return Ok(());
        }
        for Child { name, value } in scan::children(patch) {
            let below = || [&place[..], &[Step::Name(name)]].concat();
            match (self.child(db, item, Step::Name(name))?, value) {
                (None, "null") => {}
                (None, _) => changes
                    .push(Change { place: place.clone(), edit: Edit::Add(name, merged_into_nothing(value)) }),
                (Some(_), "null") => changes.push(Change { place: below(), edit: Edit::Remove }),
                (Some(member), _) => self.plan_merge(db, below(), &member, value, changes)?,
            }
        }
        Ok(())
    }
}
