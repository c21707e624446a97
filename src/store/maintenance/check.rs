//! Verifies redb's pages, every node, and that counts and indexes agree with the keys.

use redb::ReadableTableMetadata;

use crate::error::{Error, Result};
use crate::store::backend::Role;
use crate::store::disk::Disk;
use crate::store::open::Snapshot;
use crate::store::salvage::tolerant;
use crate::store::{Database, DbIndex, Loss, Reader, Record, deadline_key};
use crate::sys::progress_bar::ProgressBar;

#[derive(Debug, Default)]
pub struct Findings {
    /// Live keys that passed.
    pub sound_keys: u64,
    pub losses: Vec<Loss>,
    /// What is wrong with the file as a whole.
    pub faults: Vec<String>,
}

impl Database {
    /// Changes nothing. `verify_value` checks what only a value's type knows about it.
    pub fn check(&self, verify_value: fn(&mut Reader, &Record<&[u8]>) -> Result) -> Result<Findings> {
        self.must_exist()?;
        let mut findings = self.read(|db| check_keys(db, verify_value))?;
        if let Err(why) = self
            .guarded(|patience| tolerant(|| Snapshot::open(&self.path, Role::Checker, patience).map(drop)))?
        {
            findings.faults.push(format!("redb's own check fails: {why}"));
        }
        Ok(findings)
    }
}

fn check_keys(db: &mut Reader, verify_value: fn(&mut Reader, &Record<&[u8]>) -> Result) -> Result<Findings> {
    let total = db.manifest.spaces.iter().map(|space| space.keys.len()).sum();
    let (mut findings, mut progress) = (Findings::default(), ProgressBar::new("checking", Some(total)));
    // The manifest is a row too.
    let mut rows = 1;
    for index in DbIndex::all() {
        db.select(index);
        let ends = db.space().ends;
        let index_nodes = tolerant(|| db.verify_tree(ends))?;
        let (mut ending, mut previous) = (0, None::<Vec<u8>>);
        let mut is_in_order = true;
        let survey = db.survey(|db, name, record| {
            progress.advance(1);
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
    if let Disk::Snapshot(table) = &db.forest.pager.disk
        && findings.losses.is_empty()
        && table.len()? != rows
    {
        findings.faults.push(format!("the file has {} rows, and its keys account for {rows}", table.len()?));
    }
    Ok(findings)
}
