//! Verifies redb's pages, every node, and that counts and indexes agree with the keys.

use super::salvage::{Loss, tolerant};
use crate::error::{Error, Result};
use crate::store::file::disk::EVERY_ROW;
use crate::store::file::open::verify_redb;
use crate::store::keys::record::{Record, deadline_key};
use crate::store::keys::{Database, DbIndex, Reader};

/// Checks what only a value's type knows about it.
type VerifyValue = fn(&mut Reader, &Record<&[u8]>) -> Result;

#[derive(Debug, Default)]
pub struct Findings {
    /// Live keys that passed.
    pub sound_keys: u64,
    pub losses: Vec<Loss>,
    /// What is wrong with the file as a whole.
    pub faults: Vec<String>,
}

impl Database {
    /// Changes nothing. `on_key` is called for each key, with how many there are.
    pub fn check(&self, verify_value: VerifyValue, on_key: impl FnMut(u64)) -> Result<Findings> {
        let mut findings = self.read_damaged(|db| check_keys(db, verify_value, on_key))?;
        if let Err(why) = self.naming_file(|| tolerant(|| verify_redb(&self.path, self.patience())))? {
            findings.faults.push(format!("redb's own check fails: {why}"));
        }
        Ok(findings)
    }
}

fn check_keys(db: &mut Reader, verify_value: VerifyValue, mut on_key: impl FnMut(u64)) -> Result<Findings> {
    let total = db.manifest.spaces.iter().map(|space| space.keys.len()).sum();
    let mut findings = Findings { faults: Vec::from_iter(db.lost_commits()), ..Findings::default() };
    // The manifest is a row too.
    let mut rows = 1;
    for index in DbIndex::all() {
        db.select(index);
        let ends = db.space().ends;
        let index_nodes = tolerant(|| db.verify_tree(ends))?;
        let (mut ending, mut previous) = (0, None::<Vec<u8>>);
        let mut is_in_order = true;
        let survey = db.survey(|db, name, record| {
            on_key(total);
            is_in_order &= previous.replace(name.to_vec()).is_none_or(|previous| *previous < *name);
            if let Some(end) = record.end().filter(|_| index_nodes.is_ok()) {
                ending += 1;
                ends.get(db, &deadline_key(end, name))?
                    .ok_or_else(|| Error::damaged("its deadline is not indexed"))?;
            }
            verify_value(db, record)?;
            findings.sound_keys += u64::from(record.is_live(db.now()));
            Ok(())
        })?;
        let mut fault = |why: &str| findings.losses.push(Loss { db: index, key: None, why: why.to_owned() });
        match &index_nodes {
            Err(why) => fault(&format!("the index of deadlines: {why}")),
            Ok(_) if !survey.losses.is_empty() => {}
            Ok(_) if ending != ends.len() => fault("the index of deadlines lists keys that have none"),
            Ok(_) if !is_in_order => fault("the keys are out of order"),
            Ok(_) => {}
        }
        rows += survey.nodes + index_nodes.unwrap_or(0);
        findings.losses.extend(survey.losses);
    }
    if findings.losses.is_empty() {
        let mut stored = 0;
        let count = |_, _| {
            stored += 1;
            true
        };
        findings.faults.extend(match tolerant(|| db.buffer.pager.disk.scan(EVERY_ROW, true, count))? {
            Ok(()) => (stored != rows)
                .then(|| format!("the file has {stored} rows, and its keys account for {rows}")),
            Err(why) => Some(why),
        });
    }
    Ok(findings)
}
