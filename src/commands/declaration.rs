//! How a command is declared: a constructor, then its keys, then whatever differs from the defaults.

use super::command::{ReadFn, WriteFn};
use super::{
    Command, Control, ElementArg, Handler, KeyArgs, ReplyForm, Spread, Taken, TimeoutArg, Verdict, Wait,
};

/// A declaration that has yet to say where its keys are. There is no default, because a wrong one
/// would let a script be reordered past the command, with no sign of the damage.
///
/// ```
/// use rkv::commands::{Command, KeyArgs};
/// const DECLARED: Command = Command::read("ok", 1, |_, _, out| out.ok()).keys(KeyArgs::None);
/// ```
///
/// ```compile_fail
/// use rkv::commands::Command;
/// const DECLARED: Command = Command::read("ok", 1, |_, _, out| out.ok());
/// ```
pub struct NeedsKeys(Command);

impl NeedsKeys {
    pub const fn keys(self, keys: KeyArgs) -> Command {
        Command { keys, ..self.0 }
    }

    const fn waiting(self, timeout: TimeoutArg) -> Self {
        Self(Command { timeout: Some(timeout), ..self.0 })
    }
}

impl Command {
    const fn with_defaults(name: &'static str, arity: i8, handler: Handler) -> NeedsKeys {
        NeedsKeys(Self {
            name,
            arity,
            handler,
            keys: KeyArgs::None,
            element: ElementArg::None,
            verdict: Verdict::NilIsNo,
            taken: Taken::Nothing,
            reply_form: ReplyForm::Plain,
            spread: Spread::Never,
            timeout: None,
            surely_writes_with: None,
            subcommands: &[],
            columns: |_| "",
            syntax: "",
            summary: "",
            cost: "",
            example: "",
        })
    }

    pub const fn read(name: &'static str, arity: i8, handler: ReadFn) -> NeedsKeys {
        Self::with_defaults(name, arity, Handler::Read(handler))
    }

    pub const fn write(name: &'static str, arity: i8, handler: WriteFn) -> NeedsKeys {
        Self::with_defaults(name, arity, Handler::Write(handler))
    }

    pub const fn blocking(
        name: &'static str,
        arity: i8,
        timeout: TimeoutArg,
        handler: WriteFn<Option<Wait>>,
    ) -> NeedsKeys {
        Self::with_defaults(name, arity, Handler::BlockingWrite(handler)).waiting(timeout)
    }

    pub const fn blocking_read(
        name: &'static str,
        arity: i8,
        timeout: TimeoutArg,
        handler: ReadFn<Option<Wait>>,
    ) -> NeedsKeys {
        Self::with_defaults(name, arity, Handler::BlockingRead(handler)).waiting(timeout)
    }

    pub const fn control(name: &'static str, arity: i8, control: Control) -> NeedsKeys {
        Self::with_defaults(name, arity, Handler::Control(control))
    }

    pub const fn syntax(self, syntax: &'static str) -> Self {
        Self { syntax, ..self }
    }

    /// `cost` is in the size N of the collection or database and the number M of items handled.
    pub const fn about(self, summary: &'static str, cost: &'static str) -> Self {
        Self { summary, cost, ..self }
    }

    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    pub const fn reply(self, reply_form: ReplyForm) -> Self {
        Self { reply_form, ..self }
    }

    pub const fn spread(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    pub const fn surely_writes_with(self, args: usize) -> Self {
        Self { surely_writes_with: Some(args), ..self }
    }

    pub const fn element(self, element: ElementArg) -> Self {
        Self { element, ..self }
    }

    pub const fn verdict(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }

    pub const fn zero_is_no(self) -> Self {
        self.verdict(Verdict::ZeroIsNo)
    }

    pub const fn takes(self, taken: Taken) -> Self {
        Self { taken, ..self }
    }

    pub const fn subcommands(self, subcommands: &'static [(&'static str, i8)]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn columns(self, columns: fn(&[&[u8]]) -> &'static str) -> Self {
        Self { columns, ..self }
    }
}
