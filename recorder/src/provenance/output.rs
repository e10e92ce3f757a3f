//! What a program prints, without waiting long for it.

use std::io::Read;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const MOST_OUTPUT: usize = 16 << 20;

/// `None` if the program is absent, too slow or has too much to say.
pub fn output_before(command: &mut Command, deadline: Instant) -> Option<Vec<u8>> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut pipe = child.stdout.take()?;
    let (mut output, mut buffer) = (Vec::new(), [0; 1 << 14]);
    let mut read_more = || {
        let left = PollTimeout::try_from(deadline.checked_duration_since(Instant::now())?).ok()?;
        poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], left).ok().filter(|&ready| ready > 0)?;
        let count = pipe.read(&mut buffer).ok()?;
        output.extend_from_slice(&buffer[..count]);
        (output.len() <= MOST_OUTPUT).then_some(count)
    };
    let has_ended = std::iter::from_fn(&mut read_more).any(|count| count == 0);
    _ = child.kill();
    _ = child.wait();
    has_ended.then_some(output)
}
