//! A call from inside a run must not wait for that run's lease, which it would do for ever.

use std::sync::LazyLock;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::jobs::Keys;
use crate::jobs::lease::id_of;
use crate::jobs::wait::{Try, Wait};
use crate::sys::process_tree::ancestors_names;
use crate::text::quote::printable;

/// The variable that lists the ids of the leases under which a program runs.
pub(super) const LEASES_VARIABLE: &str = "RKV_LEASES";
/// It leaves out "rkv", so that `killall rkv` spares a guard.
const GUARD_PREFIX: &str = "guard-";
/// Nobody wakes the line when a holder dies along with its guard, so the first in it looks this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// The names of the guards of the runs that this process is part of.
static GUARDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let inherited = std::env::var(LEASES_VARIABLE).unwrap_or_default();
    // sudo and `env -i` drop the variable, but the guard is still an ancestor.
    let ancestors = ancestors_names().filter(|name| name.starts_with(GUARD_PREFIX));
    inherited.split_whitespace().map(guard_name).chain(ancestors).collect()
});

/// A guard's name holds as much of its lease's id as fits.
pub(super) fn guard_name(id: &str) -> String {
    format!("{GUARD_PREFIX}{id:.9}")
}

/// Whether this process is part of the run that has the lease on `key`.
pub(in crate::jobs) fn is_inside(keys: &mut Keys, key: &[u8]) -> Result<bool> {
    if GUARDS.is_empty() {
        return Ok(false);
    }
    let [holder] = keys.read(&[], [&[b"get", key]])?;
    Ok(holder.as_bytes().and_then(id_of).is_some_and(|id| GUARDS.contains(&guard_name(id))))
}

/// Fails if this process runs under the leases on all of `names`, so that none can come free.
pub(in crate::jobs) fn refuse_if_inside(keys: &mut Keys, names: &[Vec<u8>]) -> Result {
    for name in names {
        if !is_inside(keys, name)? {
            return Ok(());
        }
    }
    let name = printable(names.first().map_or(&[], Vec::as_slice));
    Err(Error::usage(format_args!("this call runs inside the lock {name}, so it would wait for it for ever")))
}

/// Stands in the line of `purpose` for a lease on any of `names`, and calls `attempt` in its turn
/// until that gives something or `patience` runs out. A wait that could never end is an error.
pub(in crate::jobs) fn wait_for_lease<T>(
    keys: &mut Keys,
    names: &[Vec<u8>],
    purpose: &str,
    patience: Option<Duration>,
    mut attempt: impl FnMut(&mut Keys) -> Result<Option<T>>,
) -> Result<Option<T>> {
    Wait::new(keys, &[&names[0]], purpose).at_each_waking(patience, |may_try| {
        if may_try && let Some(value) = attempt(keys)? {
            return Ok(Try::Done(value));
        }
        // Those ahead would wait for ever too, so this cannot be left until its turn.
        if patience.is_none() {
            refuse_if_inside(keys, names)?;
        }
        Ok(Try::Later(if may_try { LOOK_INTERVAL } else { Duration::MAX }))
    })
}
