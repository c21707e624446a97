//! Searches against a check of every place.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use super::replies;
use crate::support::{Sandbox, scale, stdout};

const TOP: f64 = 85.051_128_78;
type LineOrigin = [f64; 2];

/// In metres, from the chord between the two, which is not how rkv works it out.
fn distance(from: LineOrigin, to: LineOrigin) -> f64 {
    let [from, to] = [from, to].map(|place| {
        let [longitude, latitude] = place.map(f64::to_radians);
        [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
    });
    let chord = (0..3).map(|axis| (from[axis] - to[axis]).powi(2)).sum::<f64>().sqrt();
    2.0 * 6_372_797.560_856 * (chord / 2.0).min(1.0).asin()
}

/// From centimetres to a continent away, and often exactly on the spot's meridian or parallel.
fn near(rng: &mut Rng, [longitude, latitude]: LineOrigin) -> LineOrigin {
    let reach = 10f64.powf(rng.f64() * 9.0 - 7.0);
    let [east, north] =
        [(); 2].map(|()| if rng.u8(..5) == 0 { 0.0 } else { (rng.f64() * 2.0 - 1.0) * reach });
    let longitude = longitude + east;
    let turn = if longitude.abs() > 180.0 { 360f64.copysign(longitude) } else { 0.0 };
    [longitude - turn, (latitude + north).clamp(-TOP, TOP)]
}

fn names(reply: &Value) -> Vec<usize> {
    reply.as_array().unwrap().iter().map(|name| name.as_str().unwrap().parse().unwrap()).collect()
}

fn check_searches_around(spot: LineOrigin, rng: &mut Rng) {
    let (sandbox, count) = (Sandbox::new(), 300);
    let add = |name| {
        let [longitude, latitude] = near(rng, spot);
        format!("geoadd k {longitude} {latitude} {name}")
    };
    replies(&sandbox, (0..count).map(add));
    let stored = replies(&sandbox, (0..count).map(|name| format!("geopos k {name}")));
    let places: Vec<LineOrigin> =
        stored.iter().map(|reply| [0, 1].map(|axis| reply[0][axis].as_f64().unwrap())).collect();

    let (mut lines, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..scale(200, 5000) {
        let (centre, is_box) = (near(rng, spot), rng.bool());
        let [width, height] = [(); 2].map(|()| 10f64.powf(rng.f64() * 8.7 - 1.0));
        let extent = if is_box { format!("bybox {width} {height}") } else { format!("byradius {width}") };
        lines.push(format!("geosearch k fromlonlat {} {} {extent} m", centre[0], centre[1]));
        let is_within = |place: LineOrigin| {
            let corner = [centre[0], place[1]];
            match is_box {
                true => distance(corner, place) <= width / 2.0 && distance(corner, centre) <= height / 2.0,
                false => distance(centre, place) <= width,
            }
        };
        expected.push((0..count).filter(|&name| is_within(places[name])).collect::<Vec<_>>());
    }
    assert!(expected.iter().map(Vec::len).collect::<BTreeSet<_>>().len() > 30, "the searches are too alike");
    for ((reply, expected), line) in replies(&sandbox, lines.clone()).iter().zip(expected).zip(lines) {
        let mut found = names(reply);
        found.sort_unstable();
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn searches_find_exactly_the_places_within() {
    let mut rng = Rng::with_seed(1);
    for spot in
        [[13.4, 38.1], [0.0, 0.0], [180.0, 0.0], [-180.0, -70.0], [40.0, TOP], [180.0, TOP], [-180.0, -TOP]]
    {
        check_searches_around(spot, &mut rng);
    }
}

#[test]
fn count_keeps_the_nearest_or_the_farthest() {
    let add = (0..1000).map(|name| format!("geoadd k {} 0 {name}", f64::from(name) / 100.0));
    let searches = ["count 3", "desc count 3", "count 200 any"]
        .map(|options| format!("geosearch k fromlonlat 4.001 0 byradius 5000 km {options}"));
    let got = replies(&Sandbox::new(), add.chain(searches));
    assert_eq!(names(&got[1000]), [400, 401, 399]);
    assert_eq!(names(&got[1001]), [999, 998, 997]);
    assert_eq!(names(&got[1002]).len(), 200);
}

const SICILY: &str = "geoadd k 13.361389 38.115556 Palermo 15.087269 37.502669 Catania";

#[test]
fn results_are_stored_and_bad_searches_refused() {
    let sandbox = Sandbox::new();
    sandbox.reply(SICILY);
    sandbox.transcript(
        r#"
> geosearchstore near k fromlonlat 15 37 byradius 200 km storedist
(integer) 2
> zrangebyscore near 56.44 56.45
1) "Catania"
> georadiusbymember k Palermo 1 km store near
(integer) 1
> zscore near Palermo
"3479099956230698"
> geosearchstore near missing frommember Palermo byradius 1 m
(integer) 0
> exists near
(integer) 0
> georadius_ro k 15 37 1 km store near
(error) ERR syntax error
> georadius k 15 37 1 km store near withdist
(error) ERR STORE option in GEORADIUS is not compatible with WITHDIST, WITHHASH and WITHCOORD options
> geosearch k frommember Rome byradius 1 m
(error) ERR could not decode requested zset member
> geosearch k frommember Palermo asc asc asc
(error) ERR exactly one of BYRADIUS and BYBOX can be specified for geosearch
> geoadd k 1 1 good 1 86 bad
(error) ERR invalid longitude,latitude pair 1.000000,86.000000
> zcard k
(integer) 2
"#,
    );
}

#[test]
fn each_place_is_a_row() {
    let sandbox = Sandbox::new();
    sandbox.reply("geoadd k 180 85.05112878 withhash");
    let csv = |line| stdout(&sandbox.run_with(&["--csv"], line).success()).replace("\r\n", "\n");
    assert_eq!(
        csv("geosearch k frommember withhash byradius 1 m withcoord withdist"),
        "member,distance,longitude,latitude\nwithhash,0.0000,180,85.05112878\n"
    );
    assert_eq!(csv("geopos k missing withhash"), "longitude,latitude\n,\n180,85.05112878\n");
}
