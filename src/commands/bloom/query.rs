//! Asking a Bloom filter about items, and about itself.

use super::NOT_FOUND;
use crate::commands::prelude::*;
use crate::types::bloom::Bloom;

pub const COMMANDS: &[Command] = &[
    Command::read("bf.exists", 3, exists)
        .keys(KeyArgs::First)
        .zero_is_no()
        .syntax("key item")
        .about(
            "Say whether an item was added. No is certain; yes is wrong at most at the filter's error rate.",
            "O(log N) a layer",
        )
        .example("bf.add seen ann\nbf.exists seen ann"),
    Command::read("bf.mexists", -3, |db, args, out| {
        out.array(args.len() as u64 - 1).and_then(|()| exists(db, args, out))
    })
    .keys(KeyArgs::First)
    .columns(|_| "exists")
    .syntax("key item [item ...]")
    .about("As BF.EXISTS, for several.", "O(log N) a layer and item")
    .example("bf.add seen ann\nbf.mexists seen ann bob"),
    Command::read("bf.card", 2, |db, args, out| {
        out.count(Bloom::open(db, args.word()?)?.map_or(0, |filter| filter.head().items))
    })
    .keys(KeyArgs::First)
    .syntax("key")
    .about("Count the items that were new when they were added.", "O(log N)")
    .example("bf.madd seen ann bob ann\nbf.card seen"),
    Command::read("bf.info", -2, info)
        .keys(KeyArgs::First)
        .reply(ReplyForm::LabelledIfAlone)
        .syntax("key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]")
        .about(
            "Describe a filter: its capacity, size in bytes, layers, items and expansion, or one of these.",
            "O(log N)",
        )
        .example("bf.add seen ann\nbf.info seen"),
];

fn exists(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    let filter = Bloom::open(db, args.word()?)?;
    args.rest().iter().try_for_each(|item| match &filter {
        Some(filter) => out.boolean(filter.contains(db, item)?),
        None => out.boolean(false),
    })
}

fn info(db: &mut Reader, args: &mut Args, out: &mut Replies) -> Result {
    if args.len() > 2 {
        return Err(Error::arity(args.name));
    }
    let filter = Bloom::open(db, args.word()?)?.ok_or(NOT_FOUND)?;
    let head = filter.head();
    let facts = [
        ("capacity", "Capacity", Some(filter.total_capacity())),
        ("size", "Size", Some(filter.bytes())),
        ("filters", "Number of filters", Some(filter.layer_count())),
        ("items", "Number of items inserted", Some(head.items)),
        ("expansion", "Expansion rate", Some(head.expansion).filter(|&expansion| expansion > 0)),
    ];
    let reply_with = |out: &mut Replies, value| match value {
        Some(value) => out.count(value),
        None => out.nil(),
    };
    if args.is_empty() {
        out.map(facts.len() as u64)?;
        return facts
            .into_iter()
            .try_for_each(|(_, name, value)| out.status(name).and_then(|()| reply_with(out, value)));
    }
    let (_, name, value) = facts
        .into_iter()
        .find(|(keyword, ..)| args.flag(keyword))
        .ok_or(Error::argument("Invalid information value"))?;
    out.labelled(name)?;
    reply_with(out, value)
}
