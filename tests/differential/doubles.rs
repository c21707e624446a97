//! Reading and printing floats, which Redis does with algorithms of its own.

use fastrand::Rng;

use crate::case::mismatch;
use crate::driver::{Driver, Format, Rkv};
use crate::generator::Unit;
use crate::redis::Redis;
use crate::referee::Referee;
use crate::support::{Sandbox, scale};
use crate::words;

fn double(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 => format!("{:e}", f64::from_bits(rng.u64(..))),
        1 => format!("{}e{}", rng.i64(..) >> rng.u8(..64), rng.i32(-30..30)),
        2 => format!("{:e}", rng.f64() * 10f64.powi(rng.i32(-12..25))),
        3 => format!("{}", (rng.i64(..) >> rng.u8(..16)) as f64 * 4.0),
        4 => format!("0x{:x}p{}", rng.u64(..) >> rng.u8(..64), rng.i32(-1100..1000)),
        _ => format!("{:.*}", rng.usize(..25), rng.f64() * 1000.0),
    }
}

#[test]
#[ignore = "needs Redis 8.8: run .ci/run"]
fn floats_are_read_and_printed_alike() {
    let (mut redis, mut rng, sandbox) = (Redis::start(), Rng::with_seed(1), Sandbox::new());
    for _ in 0..scale(1, 40) {
        let mut referee = Referee::new(&mut redis, false);
        for round in 0..25_000 {
            let mut lines = vec![format!("zadd z {} m", double(&mut rng)), "zscore z m".to_owned()];
            if round % 20 == 0 {
                lines.extend([
                    format!("set s {}", double(&mut rng)),
                    format!("incrbyfloat s {}", double(&mut rng)),
                ]);
            }
            lines.iter().for_each(|line| referee.unit(Unit::One(words(line))));
        }
        let steps = referee.finish();
        let replies =
            Rkv { sandbox: &sandbox, clock: &redis.clock, format: Format::Resp }.run(Driver::Script, &steps);
        assert_eq!(replies.len(), steps.len());
        let differences: Vec<_> = steps
            .iter()
            .zip(&replies)
            .filter_map(|(step, reply)| mismatch(step, reply, Format::Resp))
            .collect();
        assert!(
            differences.is_empty(),
            "{} differ:\n{}",
            differences.len(),
            differences[..differences.len().min(10)].join("\n")
        );
    }
}
