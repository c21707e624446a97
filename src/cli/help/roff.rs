//! A page as a manual page.

use roff::{Inline, Roff, bold, roman};

use super::document::{Block, Document, spans};

/// A fixed date keeps the pages the same from one run to the next.
const DATE: &str = "2027-01-02";

pub fn render(name: &str, summary: &str, page: &Document) -> String {
    let mut roff = Roff::new();
    let source = concat!("rkv ", env!("CARGO_PKG_VERSION"));
    roff.control("TH", [&name.to_uppercase(), "1", DATE, source, "rkv manual"]);
    // Options and keywords must not be hyphenated or spread out.
    roff.control("nh", []).control("ad", ["l"]);
    roff.control("SH", ["NAME"]).text([roman(format!("{name} - {summary}"))]);
    let mut previous = None;
    for block in &page.0 {
        let starts_afresh = matches!(previous, Some(&Block::Heading(..) | &Block::Label(_)));
        if !starts_afresh && !matches!(block, Block::Heading(..) | Block::Definitions(_)) {
            roff.control("PP", []);
        }
        match block {
            Block::Heading(1, title) => _ = roff.control("SH", [&*title.to_uppercase()]),
            Block::Heading(_, title) => _ = roff.control("SS", [&**title]),
            Block::Label(name) => _ = roff.text([roman(format!("{name}:"))]),
            Block::Paragraph(text) => _ = roff.text(prose(text)),
            Block::Usage(forms) => {
                for (at, form) in forms.iter().enumerate() {
                    if at > 0 || matches!(previous, Some(&Block::Label(_))) {
                        roff.control("br", []);
                    }
                    roff.text([bold(form)]);
                }
            }
            Block::Code(lines) => {
                roff.control("RS", ["4"]).control("nf", []);
                lines.iter().for_each(|line| _ = roff.text([roman(line)]));
                roff.control("fi", []).control("RE", []);
            }
            Block::Definitions(entries) => {
                for (term, meaning) in entries {
                    roff.control("TP", []).text([bold(term)]).text(prose(meaning));
                }
            }
        }
        previous = Some(block);
    }
    // The crate writes a backslash as `\\`, which is only meant for macro definitions.
    roff.render().replace(r"\\", r"\e")
}

fn prose(text: &str) -> Vec<Inline> {
    let spans = spans(text).filter(|(text, _)| !text.is_empty());
    spans.map(|(text, is_code)| if is_code { bold(text) } else { roman(text) }).collect()
}
