//! Links, pipes, closed streams and signals, with none of which anything may be lost.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::folder::Folder;

const COMMAND: &str = env!("CARGO_BIN_EXE_wgpu-pooling");

/// Runs a line of the shell, in which `"$POOL"` is the command.
#[track_caller]
fn shell(folder: &Folder, line: &str) {
    let output = Command::new("sh")
        .args(["-c", line])
        .env("POOL", COMMAND)
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn two_names_for_one_output_are_refused() {
    let folder = Folder::new();
    fs::create_dir(folder.path("d")).unwrap();
    symlink("o.npy", folder.path("link")).unwrap();
    for other in ["d/../o.npy", "link"] {
        folder.fails(&format!("run in.npy o.npy --max 2 --indices-out {other}"), "same name");
    }
    folder.fails("run in.npy - --max 2 --indices-out /dev/stdout", "same name");
}

#[test]
fn a_link_with_no_target_is_written_through() {
    let folder = Folder::new();
    symlink("target.npy", folder.path("link.npy")).unwrap();
    folder.succeeds("run in.npy link.npy --max 2");
    assert!(folder.path("link.npy").is_symlink());
    assert_eq!(folder.load::<f32>("target.npy").1, [9.0, 8.0]);
}

#[test]
fn pipes_go_in_and_out_and_a_log_is_added_to() {
    let folder = Folder::with(&["int16.tif"]);
    folder.succeeds("run in.npy want.npy --max 2");
    let want = fs::read(folder.path("want.npy")).unwrap();
    for output in ["/dev/stdout >> log", "- >> log", "/dev/fd/3 3>> log"] {
        fs::write(folder.path("log"), "earlier\n").unwrap();
        shell(&folder, &format!(r#"cat in.npy | "$POOL" run --max 2 - {output}"#));
        assert_eq!(fs::read(folder.path("log")).unwrap(), [b"earlier\n", &want[..]].concat(), "{output}");
    }
    shell(
        &folder,
        r#"mkfifo pipe; "$POOL" image int16.tif pipe --max 1 & "$POOL" image pipe - --avg 2 | cat > out.tif"#,
    );
    assert_eq!(folder.samples::<i16>("out.tif"), [-995, 50]);
}

#[test]
fn standard_error_may_be_closed_or_full() {
    let folder = Folder::new();
    let full = if cfg!(target_os = "linux") { "2>/dev/full" } else { "2</dev/null" };
    for redirection in ["2>&-", full] {
        shell(&folder, &format!(r#""$POOL" run in.npy out.npy --max 2 {redirection}"#));
        assert_eq!(folder.load::<f32>("out.npy").1, [9.0, 8.0]);
        shell(&folder, &format!(r#""$POOL" run missing.npy out.npy --max 2 {redirection}; test $? = 1"#));
    }
}

#[test]
fn a_signal_leaves_no_file() {
    for (name, number) in [("INT", 2), ("TERM", 15), ("HUP", 1)] {
        let folder = Folder::new();
        // Nothing reads the pipe, so the command waits with its other output unnamed.
        shell(&folder, "mkfifo pipe");
        let mut command = Command::new(COMMAND);
        command.args("run - out.npy --max 2 --indices-out pipe".split(' ')).env("TMPDIR", folder.path(""));
        let mut child =
            command.current_dir(folder.path("")).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&fs::read(folder.path("in.npy")).unwrap()).unwrap();
        while folder.names("").len() < 4 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        shell(&folder, &format!("kill -{name} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(folder.names(""), ["in.npy", "pipe"]);
    }
}

#[test]
fn a_limit_on_the_size_of_files_leaves_no_file_and_no_folder() {
    let folder = Folder::new();
    folder.save("large.npy", &[600, 600], &vec![1.0_f32; 360_000]);
    for line in ["run large.npy out.npy --max 2", "pyramid large.npy new/levels --levels 2"] {
        shell(&folder, &format!(r#"ulimit -f 20; ! "$POOL" {line}"#));
        assert_eq!(folder.names(""), ["in.npy", "large.npy"], "{line}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_that_was_ignored_stays_so() {
    let folder = Folder::new();
    let started = r#"mkfifo pipe; trap '' HUP; "$POOL" run in.npy out.npy --max 2 --indices-out pipe &"#;
    shell(
        &folder,
        &format!(
            "{started} until [ $(ls -A | wc -l) -gt 2 ]; do :; done; kill -HUP $!; cat pipe >/dev/null; wait $!"
        ),
    );
    assert_eq!(folder.load::<f32>("out.npy").1, [9.0, 8.0]);
}
