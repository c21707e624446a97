//! A program on a real terminal, in a tmux server of the test's own.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::Sandbox;

pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> Terminal<'a> {
    /// Runs a line of sh, with the sandbox as its home. The screen stays when it ends.
    pub fn open(sandbox: &'a Sandbox, columns: u16, line: &str) -> Self {
        let terminal = Self { sandbox };
        let line = format!("{line}; echo \"ended with $?\"; exec sleep 600");
        terminal.tmux(&["new-session", "-d", "-x", &columns.to_string(), "-y", "100", "sh", "-c", &line]);
        terminal
    }

    fn command(&self) -> Command {
        let (mut command, home) = (self.sandbox.program("tmux"), self.sandbox.path(""));
        command.args(["-L", "rkv", "-f", "/dev/null", "-u"]).env("TMUX_TMPDIR", &home).env("HOME", &home);
        for name in ["TMUX", "NO_COLOR", "RKV_HISTORY", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
        {
            command.env_remove(name);
        }
        command.env("LC_ALL", "C.UTF-8");
        command
    }

    fn tmux(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().expect("tmux is missing");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Tabs, carriage returns and control characters act as their keys do.
    pub fn press(&self, keys: &str) {
        self.tmux(&["send-keys", "-l", "--", keys]);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).trim_end().to_owned()
    }

    pub fn has_styles(&self) -> bool {
        self.tmux(&["capture-pane", "-p", "-e"]).contains('\x1b')
    }

    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits for the last line to end in `text`.
    pub fn wait_at(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.ends_with(text))
    }

    /// Waits for the cursor to leave a line that ends in `text`.
    pub fn wait_until_entered(&self, text: &str) {
        let is_at_start = || self.tmux(&["display-message", "-p", "#{cursor_x}"]).trim() == "0";
        self.wait_until(text, |screen| screen.ends_with(text) && is_at_start());
    }

    /// Clears a shell's screen, and waits for its prompt.
    pub fn clear(&self, prompt: &str) {
        self.press("clear\r");
        self.wait_until(prompt, |screen| screen.trim_start() == prompt);
    }

    fn wait_until(&self, what: &str, is_there: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let screen = self.screen();
            if is_there(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "no {what:?} on the screen:\n{screen}");
            std::thread::sleep(Duration::from_millis(15));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}
