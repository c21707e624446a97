//! The shell on a terminal: the prompt, line editing and history.

use std::ops::ControlFlow;
use std::path::Path;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};
use unicode_width::UnicodeWidthStr;

use super::assistant::Assistant;
use super::history::{SavedHistory, Secrets};
use super::session::{Session, is_blank_or_comment, is_known};
use crate::cli::completion::names::Source;
use crate::cli::hints::without_prompt;
use crate::cli::output::{print_text, screen};
use crate::error::{Error, Result};
use crate::remote::{is_server, redacted_argument};
use crate::text::quote::{printable, split};

const HISTORY_LINES: usize = 5000;
const LONGEST_NAME: usize = 32;

fn terminal_error(error: impl std::fmt::Display) -> Error {
    Error::usage(format_args!("cannot read commands: {error}"))
}

pub fn converse(session: &mut Session) -> Result {
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .history_ignore_space(true)
        .max_history_size(HISTORY_LINES)
        .map_err(terminal_error)?
        .build();
    let (mut saved, secrets) = (SavedHistory::open(&config), Secrets::new(&session.file.to_string_lossy()));
    let mut editor = Editor::<Assistant, FileHistory>::with_config(config.clone()).map_err(terminal_error)?;
    if let Some(path) = &saved.path {
        editor.load_history(path).map_err(terminal_error)?;
    }
    print_text("Type help for the commands, Tab to complete, Ctrl-D to leave.\n")?;
    loop {
        let Some(text) = read(&mut editor, session)? else { return Ok(()) };
        for line in lines_of(&text, session) {
            if !secrets.may_be_in(line) {
                editor.add_history_entry(line).map_err(terminal_error)?;
                // What is no command may be a mistyped AUTH, or a password on its own.
                if line.split_whitespace().next().is_some_and(|name| is_known(name.as_bytes())) {
                    saved.add(line);
                }
            }
            match session.line(line.as_bytes()) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return Ok(()),
                Err(Error::Interrupted(libc::SIGINT)) => {
                    print_text("\n")?;
                    // Ctrl-C also cancels the pasted lines that the editor has read ahead.
                    let history = std::mem::take(editor.history_mut());
                    drop(editor);
                    editor = Editor::with_history(config.clone(), history).map_err(terminal_error)?;
                    break;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// What was entered, or `None` after Ctrl-D.
fn read<'a>(
    editor: &mut Editor<Assistant<'a>, FileHistory>,
    session: &mut Session<'a>,
) -> Result<Option<String>> {
    let prompt = prompt(session);
    let source = Source { database: session.options.database(&session.file), db: session.target.selected() };
    let source = (!is_server(&session.file)).then_some(source);
    editor.set_helper(Some(Assistant { catalog: session.catalog, source, prompt_width: prompt.width() }));
    match editor.readline(&prompt) {
        Ok(text) => return Ok(Some(text)),
        Err(ReadlineError::Eof) => return Ok(None),
        Err(ReadlineError::Interrupted) => {}
        Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
            session.fail(r#"that was not UTF-8; write other bytes in double quotes, as "\xff""#);
        }
        Err(error) => return Err(terminal_error(error)),
    }
    Ok(Some(String::new()))
}

/// The lines to run of text that may have been pasted, without the prompts that came with them.
fn lines_of<'t>(text: &'t str, session: &mut Session) -> Vec<&'t str> {
    let bare = |line: &'t str| &line[line.len() - without_prompt(line.as_bytes()).len()..];
    let lines: Vec<&str> = text.split(['\r', '\n']).map(bare).collect();
    if lines.len() > 1
        && lines.iter().any(|line| !is_blank_or_comment(line.as_bytes()) && split(line.as_bytes()).is_err())
    {
        // The lines of a pasted value must not run as commands.
        session.fail(r#"nothing was run: a quote is not closed; write a line break as "\n""#);
        return Vec::new();
    }
    lines
}

fn prompt(session: &Session) -> String {
    let mut name = match is_server(&session.file) {
        true => {
            // Just the host, or the socket's name.
            let url = redacted_argument(&session.file.to_string_lossy());
            let place = url.split("://").last().and_then(|rest| rest.rsplit('@').next()?.split('?').next());
            let place = place.unwrap_or_default();
            let name =
                if place.starts_with('/') { place.rsplit('/').next() } else { place.split('/').next() };
            printable(name.unwrap_or_default().as_bytes())
        }
        false => printable(Path::new(&session.file).file_name().unwrap_or_default().as_encoded_bytes()),
    };
    screen::cut(&mut name, LONGEST_NAME);
    let state = if session.target.open_multi().is_some() { "(MULTI)" } else { "" };
    format!("{name}[{}]{state}> ", session.target.selected().number())
}
