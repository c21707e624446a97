//! The longest common subsequence of two strings.

use crate::commands::prelude::*;
use crate::limits::VALUE_BYTES;
use crate::types::string::Str;

pub const COMMANDS: &[Command] = &[Command::read("lcs", -3, lcs)
    .keys(KeyArgs::FirstTwo)
    .syntax("key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]")
    .about("Return the longest run of bytes that two strings have in the same order; with LEN its length, with IDX where its parts are.", "O(the product of the lengths)")
    .example("mset a ohmytext b mynewtext\nlcs a b")];

/// Bytes that stand together in both strings: where they start in each, and how many.
struct Run {
    starts: [usize; 2],
    len: usize,
}

fn lcs(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let mut open = |key| {
        Str::open_or_empty(db, key)
            .map_err(|error| error.reworded("The specified keys must contain string values"))
    };
    let (a, b) = (open(args.word()?)?, open(args.word()?)?);
    let (mut only_length, mut indexes, mut with_lengths, mut shortest) = (false, false, false, 0);
    while let Some(option) = args.keyword() {
        match option.as_str() {
            "len" => only_length = true,
            "idx" => indexes = true,
            "withmatchlen" => with_lengths = true,
            "minmatchlen" => shortest = args.int()?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    if only_length && indexes {
        return Err(Error::argument("ERR If you want both the length and indexes, please just use IDX."));
    }
    // Redis's limit, which comes from its table of four bytes a cell.
    if (a.len() + 1) * (b.len() + 1) * 4 > VALUE_BYTES as u64 {
        return Err(Error::fixed(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }
    let (a, b) = (a.to_vec(db)?, b.to_vec(db)?);
    let mut runs = common_runs(&a, &b);
    let length = runs.iter().map(|run| run.len as u64).sum();
    if only_length {
        return out.count(length);
    }
    if !indexes {
        out.bulk_in_pieces(length)?;
        return runs.iter().rev().try_for_each(|run| out.piece(&a[run.starts[0]..][..run.len]));
    }
    runs.retain(|run| run.len >= shortest);
    out.map(2)?;
    out.bulk("matches")?;
    out.array(runs.len() as u64)?;
    for run in runs {
        out.array(2 + u64::from(with_lengths))?;
        for start in run.starts {
            out.array(2)?;
            out.count(start as u64)?;
            out.count((start + run.len - 1) as u64)?;
        }
        if with_lengths {
            out.count(run.len as u64)?;
        }
    }
    out.bulk("len")?;
    out.count(length)
}

/// The runs of the subsequence, last first. Ties are broken as Redis breaks them.
fn common_runs(a: &[u8], b: &[u8]) -> Vec<Run> {
    // One bit a cell is enough to find the way back: whether dropping a byte of `a` is better.
    let mut drops_a = vec![0u64; (a.len() * b.len()).div_ceil(64)];
    let mut lengths = vec![0u16; b.len()];
    for (i, byte_a) in a.iter().enumerate() {
        let (mut diagonal, mut left) = (0, 0);
        for (j, (byte_b, cell)) in b.iter().zip(&mut lengths).enumerate() {
            let (above, bit) = (*cell, i * b.len() + j);
            drops_a[bit / 64] |= u64::from(above > left) << (bit % 64);
            left = if byte_a == byte_b { diagonal + 1 } else { above.max(left) };
            (*cell, diagonal) = (left, above);
        }
    }
    let mut runs: Vec<Run> = Vec::new();
    let (mut i, mut j) = (a.len(), b.len());
    while i > 0 && j > 0 {
        let bit = (i - 1) * b.len() + j - 1;
        if a[i - 1] == b[j - 1] {
            let len = runs.pop_if(|run| run.starts == [i, j]).map_or(0, |run| run.len) + 1;
            (i, j) = (i - 1, j - 1);
            runs.push(Run { starts: [i, j], len });
        } else if drops_a[bit / 64] >> (bit % 64) & 1 == 1 {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}
