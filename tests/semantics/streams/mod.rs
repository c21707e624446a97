//! Streams: ids under a controlled clock, consumer groups, and waiting between processes.

mod clock;
mod groups;
mod tiny;
mod waiting;

#[test]
fn trimming_acknowledged_entries_goes_past_pending_ones_to_the_length_asked() {
    let sandbox = crate::support::Sandbox::new();
    let entries: String = (1..=229).map(|id| format!("xadd s {id}-1 a b\n")).collect();
    let reads = "xgroup create s g 0\nxreadgroup group g c count 6 streams s >\nxreadgroup group g c noack streams s >";
    sandbox.script(&["-q"], entries + reads).success();
    assert_eq!(sandbox.reply("xtrim s maxlen 131 acked"), "98");
}
