//! Which replies hold data that asking again would not bring back.

use std::time::Duration;

use rkv::engine::{Batch, FileTarget, OnError, Script, Target};
use rkv::error::LineOrigin;
use rkv::remote::ServerTarget;
use rkv::reply::Replies;
use rkv::store::{Database, DbIndex};

use crate::support::server::Server;
use crate::support::{DB, Sandbox};

const SETUP: &str = "flushall|set k v|rpush l a b|sadd s a|zadd z 1 a|hset h f v|xadd x 1-1 f v|xadd x 2-1 f v|\
                     xgroup create x g 0|xreadgroup group g c count 1 streams x >";
const TAKING: &str = "getdel k|getset k w|set k w get|getex k pxat 1|lpop l|rpop l 2|blpop l 1|brpop l 1|lmpop 1 l left|\
                      blmpop 1 1 l left|lmove l m left left|blmove l m left left 1|rpoplpush l m|brpoplpush l m 1|\
                      spop s|zpopmin z|zpopmax z|bzpopmin z 1|bzpopmax z 1|zmpop 1 z min|bzmpop 1 1 z min|\
                      hgetdel h fields 2 no f|hgetex h ex 0 fields 1 f|xreadgroup group g c streams x >|\
                      xclaim x g d 0 1-1|xautoclaim x g d 0 0";
const NOT_TAKING: &str = "get k|set k w|set k get|set k w nx get|set no w get|getex k ex 9|del k|incr n|getdel no|\
                          lpop no|lpop l 0|spop no 1|hgetdel h fields 1 no|xadd x * f v|xread streams x 0|\
                          xreadgroup group g d streams x 0|xclaim x g d 0 9-9|xautoclaim x g d 999999 0";

fn batch(lines: &str) -> Batch {
    let mut batch = Batch::default();
    for line in lines.split('|') {
        batch.push(LineOrigin::default(), &line.split(' ').collect::<Vec<_>>()).unwrap();
    }
    batch
}

fn assert_knows_what_was_taken(target: &mut dyn Target) {
    for (lines, takes) in [(TAKING, true), (NOT_TAKING, false)] {
        for line in lines.split('|') {
            target.run(&batch(SETUP)).unwrap();
            let alone =
                target.step(&mut batch(line).lines(), OnError::Stop, &mut Replies::default()).unwrap();
            assert_eq!((alone.took_data, alone.stopped), (takes, None), "{line}");

            target.run(&batch(SETUP)).unwrap();
            let mut script = Script::default();
            script.push(&batch(&format!("get k|multi|{line}|exec|set other 1|get other")).lines()).unwrap();
            let in_block = target.script(&script, OnError::Stop, &mut Replies::default()).unwrap();
            assert_eq!((in_block.took_data, in_block.stopped), (takes, None), "{line} in a block");
        }
    }
}

#[test]
fn on_a_file() {
    let sandbox = Sandbox::new();
    assert_knows_what_was_taken(&mut FileTarget::new(Database::new(sandbox.path(DB)), DbIndex::default()));
}

#[test]
#[ignore = "needs Redis: run .ci/run"]
fn on_a_server() {
    let server = Server::redis();
    assert_knows_what_was_taken(
        &mut ServerTarget::new(server.url().as_ref(), None, Duration::from_secs(60)).unwrap(),
    );
}
