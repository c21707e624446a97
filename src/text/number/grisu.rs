//! Grisu2, from Loitsch's "Printing Floating-Point Numbers Quickly and Accurately with Integers".
//!
//! Its digits always read back, but are not always the shortest or the nearest. Redis prints
//! with it, so a better algorithm would give other answers, and the crates that have it round the
//! last of 17 digits differently.

/// `fraction` times two to the `exponent`.
#[derive(Debug, Clone, Copy)]
struct Binary {
    fraction: u64,
    exponent: i32,
}

impl Binary {
    fn normalized(fraction: u64, exponent: i32) -> Self {
        let shift = fraction.leading_zeros();
        Self { fraction: fraction << shift, exponent: exponent - shift as i32 }
    }
}

const FIRST_POWER: i32 = -348;
const POWER_STEP: i32 = 8;
/// Every eighth power of ten, rounded to 64 bits.
const POWERS: [Binary; 87] = {
    let mut powers = [Binary { fraction: 0, exponent: 0 }; 87];
    let mut at = 0;
    while at < powers.len() {
        powers[at] = power_of_ten(FIRST_POWER + POWER_STEP * at as i32);
        at += 1;
    }
    powers
};

/// Works with 124 bits, so that the error of 348 steps stays far below the 64 that are kept.
const fn power_of_ten(mut power: i32) -> Binary {
    let (mut fraction, mut exponent) = (1u128 << 123, -123);
    while power != 0 {
        fraction = if power > 0 { fraction * 10 } else { fraction * 16 / 10 };
        let excess = 4 - fraction.leading_zeros() as i32;
        exponent += if power > 0 { excess } else { excess - 4 };
        fraction >>= excess;
        power -= power.signum();
    }
    Binary { fraction: ((fraction + (1 << 59)) >> 60) as u64, exponent: exponent + 60 }
}

/// The digits of a finite, positive value, and the power of ten that they are multiplied by.
pub(super) fn digits(value: f64) -> (u64, i32) {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (fraction, exponent) = match (value.to_bits() % HIDDEN_BIT, (value.to_bits() >> 52) as i32) {
        (fraction, 0) => (fraction, -1074),
        (fraction, biased) => (fraction + HIDDEN_BIT, biased - 1075),
    };
    // Halfway to each neighbour, in quarters of the last place. Below a power of two the gap halves.
    let upper = Binary::normalized(4 * fraction + 2, exponent - 2);
    let lower = 4 * fraction - if fraction == HIDDEN_BIT { 1 } else { 2 };
    let [lower, exact] = [lower, 4 * fraction].map(|quarters| quarters << (exponent - 2 - upper.exponent));

    // The first power that leaves at least 4 bits of the product before the binary point.
    let at = POWERS.partition_point(|power| upper.exponent + power.exponent + 64 < -60);
    let point = -(upper.exponent + POWERS[at].exponent + 64);
    let scaled = |fraction: u64| (u128::from(fraction) * u128::from(POWERS[at].fraction) + (1 << 63)) >> 64;
    let mut top = scaled(upper.fraction) - 1;
    let (mut width, mut to_exact) = (top - (scaled(lower) + 1), top - scaled(exact));

    // Takes digits of the top of the interval until what is left of it fits within the interval.
    let mut place = (top >> point).ilog10() as i32;
    let (mut digits, mut unit) = (0, 10u128.pow(place as u32) << point);
    loop {
        digits = digits * 10 + (top / unit) as u64;
        top %= unit;
        // As in Redis, the very end of the interval counts only before the point.
        if top < width || top == width && place >= 0 {
            break;
        }
        place -= 1;
        match place {
            0.. => unit /= 10,
            _ => (top, width, to_exact) = (top * 10, width * 10, to_exact * 10),
        }
    }
    // Steps down while that stays within the interval and comes nearer to the exact value.
    while top + unit <= width && (top + unit).abs_diff(to_exact) < top.abs_diff(to_exact) {
        (digits, top) = (digits - 1, top + unit);
    }
    (digits, place - (FIRST_POWER + POWER_STEP * at as i32))
}
