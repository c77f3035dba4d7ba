//! Runs the real binary on a terminal.

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use super::Scratch;

/// What a command that must succeed sends to a pseudo-terminal.
pub fn on_terminal(scratch: &Scratch, command: &str) -> String {
    let mut screen = 0;
    let mut device = 0;
    // SAFETY: the call only fills in the two descriptors, and each then gets one owner.
    let (mut screen, device) = unsafe {
        assert_eq!(
            libc::openpty(
                &raw mut screen,
                &raw mut device,
                null_mut(),
                null_mut(),
                null_mut()
            ),
            0
        );
        (File::from_raw_fd(screen), File::from_raw_fd(device))
    };
    let child = scratch.command(command).stdout(device).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux ends a terminal's output with EIO.
    if let Err(error) = screen.read_to_end(&mut shown) {
        assert_eq!(error.raw_os_error(), Some(libc::EIO));
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}
