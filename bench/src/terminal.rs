//! Runs a command on a pseudo-terminal, as its foreground job.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use anyhow::{Result, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};

pub struct Terminal {
    child: Child,
    screen: File,
    shown: Vec<u8>,
}

impl Terminal {
    pub fn start(mut command: Command) -> Result<Self> {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }, None)?;
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        command.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?).stderr(pty.slave);
        command.env("TERM", "xterm").env_remove("NO_COLOR");
        // SAFETY: both calls may be made between fork and exec, and the ioctl takes no pointer.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                nix::unistd::setsid()?;
                nix::errno::Errno::result(nix::libc::ioctl(0, nix::libc::TIOCSCTTY as _, 0))?;
                Ok(())
            });
        }
        Ok(Self { child: command.spawn()?, screen: pty.master.into(), shown: Vec::new() })
    }

    pub fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.screen.write_all(keys.as_bytes())?)
    }

    pub fn wait_for(&mut self, text: &str) -> Result<()> {
        while !self.text().contains(text) {
            ensure!(self.read(), "{text:?} never showed in {:?}", self.text());
        }
        Ok(())
    }

    /// Waits for the command to end, and gives all that it showed.
    pub fn finish(mut self) -> Result<(ExitStatus, String)> {
        while self.read() {}
        Ok((self.child.wait()?, self.text()))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.shown).into_owned()
    }

    /// Linux reports the other end's closing as an error.
    fn read(&mut self) -> bool {
        let mut piece = [0; 4096];
        let length = self.screen.read(&mut piece).unwrap_or(0);
        self.shown.extend(&piece[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
