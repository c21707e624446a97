//! A page's content, apart from whether it becomes terminal text, roff or Markdown.

/// In prose, `backticks` mark what is typed, or a page under `docs/`, which Markdown links to.
#[derive(Debug)]
pub enum Block {
    /// Level 1 is a section of the page, and level 2 a part of one.
    Heading(usize, String),
    /// Names the block that follows.
    Label(&'static str),
    Paragraph(String),
    /// Forms of a command, which may wrap.
    Usage(Vec<String>),
    /// Lines to be typed as they stand.
    Code(Vec<String>),
    /// Terms and their meanings.
    Definitions(Vec<(String, String)>),
}

#[derive(Debug, Default)]
pub struct Document(pub Vec<Block>);

impl Document {
    pub fn with(mut self, block: Block) -> Self {
        self.0.push(block);
        self
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn heading(self, level: usize, title: impl Into<String>) -> Self {
        self.with(Block::Heading(level, title.into()))
    }

    pub fn label(self, name: &'static str) -> Self {
        self.with(Block::Label(name))
    }

    /// An empty line in `prose` starts a new paragraph.
    pub fn text(self, prose: &str) -> Self {
        let paragraphs = prose.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty());
        paragraphs.fold(self, |page, paragraph| page.with(Block::Paragraph(one_line(paragraph))))
    }

    pub fn code(self, lines: &str) -> Self {
        self.with(Block::Code(lines.lines().map(str::to_owned).collect()))
    }

    pub fn definitions(
        self,
        entries: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>,
    ) -> Self {
        let entries = entries.into_iter().map(|(term, meaning)| (term.into(), one_line(meaning.as_ref())));
        self.with(Block::Definitions(entries.collect()))
    }

    pub fn to_markdown(&self) -> String {
        let fenced = |language, lines: &[String]| format!("```{language}\n{}\n```\n", lines.join("\n"));
        let blocks = self.0.iter().map(|block| match block {
            Block::Heading(level, title) => format!("{} {title}\n", "#".repeat(level + 1)),
            Block::Label(name) => format!("{name}:\n"),
            Block::Paragraph(prose) => markdown_prose(prose) + "\n",
            Block::Usage(forms) => fenced("text", forms),
            Block::Code(lines) => fenced("sh", lines),
            Block::Definitions(entries) => entries
                .iter()
                .map(|(term, meaning)| format!("- `{term}`: {}\n", markdown_prose(meaning)))
                .collect(),
        });
        blocks.collect::<Vec<_>>().join("\n")
    }
}

fn one_line(prose: &str) -> String {
    prose.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The parts of `prose`, and whether each is between backticks.
pub fn spans(prose: &str) -> impl Iterator<Item = (&str, bool)> {
    prose.split('`').zip([false, true].into_iter().cycle())
}

fn markdown_prose(prose: &str) -> String {
    let span = |(text, is_code): (&str, bool)| match is_code {
        true if let Some(page) = text.strip_prefix("docs/") => format!("[{page}]({page})"),
        true => format!("`{text}`"),
        false => text.replace('\\', r"\\").replace('*', r"\*").replace('<', r"\<"),
    };
    spans(prose).map(span).collect()
}
