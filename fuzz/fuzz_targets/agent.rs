//! What the agent and `loopscope run` read: container logs, terminals, tracebacks, and the kernel's files.
#![no_main]

#[path = "../../crates/agent/src/xid/bulletin.rs"]
mod bulletin;
#[path = "../../crates/agent/src/containers/mod.rs"]
mod containers;
#[path = "../../crates/agent/src/context.rs"]
mod context;
#[path = "../../crates/agent/src/logs/format.rs"]
mod format;
#[path = "../../crates/agent/src/host/mod.rs"]
mod host;
#[path = "../../crates/agent/src/xid/kernel_log.rs"]
mod kernel_log;
#[path = "../../crates/agent/src/metric.rs"]
mod metric;
#[path = "../../crates/agent/src/notices.rs"]
mod notices;
#[path = "../../crates/agent/src/options.rs"]
mod options;
#[path = "../../crates/agent/src/outbox.rs"]
mod outbox;
#[path = "../../crates/launch/src/process_tree.rs"]
mod process_tree;
#[path = "../../crates/agent/src/reading.rs"]
mod reading;
#[path = "../../crates/launch/src/lines.rs"]
mod terminal;
#[path = "../../crates/launch/src/traceback.rs"]
mod traceback;

use std::sync::LazyLock;
use std::time::Duration;

use bulletin::PciAddress;
use context::Context;
use jiff::Timestamp;
use libfuzzer_sys::fuzz_target;
use loopscope_formats::remote_write;
use loopscope_fuzz::{NOW, piece_bytes, scratch, scratch_file};
use loopscope_logs::errors::{Scope, patterns};
use loopscope_model::{Batch, Log, UnixNanos};
use loopscope_store::{MemoryStore, Store};
use notices::Level;
use options::Options;

/// Picked by a capital letter, from `A` on. The others are missing meanwhile.
const KERNEL_FILES: [&str; 10] = [
    "proc/stat",
    "proc/meminfo",
    "proc/vmstat",
    "proc/diskstats",
    "proc/1/net/dev",
    "proc/1/mountinfo",
    "proc/1/stat",
    "proc/self/cgroup",
    "sys/fs/cgroup/cpu.max",
    "sys/fs/cgroup/memory.max",
];

static MACHINE: LazyLock<Context> = LazyLock::new(|| {
    for name in ["sys/block/sda/device", "sys/fs/cgroup/cgroup.controllers", "proc/1/status"] {
        scratch_file(name, b"VmRSS: 4 kB");
    }
    Context::new(Options {
        node: "node".into(),
        interval: Duration::from_secs(1),
        host_root: scratch().to_owned(),
        nvml_library: None,
        pod_resources: None,
        kernel_log: None,
        buffer_bytes: 0,
        needs_driver: false,
        say: |_, _| {},
    })
});

fuzz_target!(|input: &[u8]| {
    let Some((&parser, body)) = input.split_first() else { return };
    match parser {
        b'c' => read_container_log(body),
        b't' => assert_eq!(terminal_lines(body, piece_bytes(body)), terminal_lines(body, usize::MAX)),
        b'e' => find_errors(&String::from_utf8_lossy(body)),
        b'k' => read_kernel_log(body),
        _ => KERNEL_FILES.get(usize::from(parser.wrapping_sub(b'A'))).map_or((), |name| read_machine(name, body)),
    }
});

fn read_container_log(bytes: &[u8]) {
    let (lines, used) = format::whole_lines(bytes);
    assert_eq!(format::all_lines(&bytes[..used]), (lines, used));
    assert!(bytes.is_empty() || format::all_lines(bytes).1 > 0, "the follower would be stuck");
}

fn terminal_lines(bytes: &[u8], piece_bytes: usize) -> Vec<terminal::Line> {
    let (mut terminal, mut lines) = (terminal::Lines::default(), Vec::new());
    bytes.chunks(piece_bytes).for_each(|piece| terminal.feed(piece, &mut |line| lines.push(line)));
    terminal.finish(&mut |line| lines.push(line));
    lines
}

fn find_errors(text: &str) {
    let (store, mut batch, mut tracebacks) =
        (MemoryStore::default(), Batch::default(), traceback::Tracebacks::default());
    for (line, number) in text.lines().zip(0..) {
        tracebacks.read(line, Timestamp::UNIX_EPOCH);
        batch.logs.push(Log { time: UnixNanos(NOW.0 + number), body: line.into(), ..Log::default() });
    }
    store.write(batch).unwrap();
    patterns(&store, &Scope::default(), 10).unwrap();
}

fn read_kernel_log(bytes: &[u8]) {
    let path = scratch_file("kmsg", b"");
    let mut log = kernel_log::KernelLog::open(&path).unwrap();
    std::fs::write(path, bytes).unwrap();
    log.read(&mut Vec::new()).unwrap();
}

fn read_machine(name: &str, bytes: &[u8]) {
    // Some of these files hold paths, which must stay within the scratch folder.
    if bytes.windows(2).any(|pair| matches!(pair, b".." | b"//")) {
        return;
    }
    scratch_file("proc/self/cgroup", b"0::/");
    let (machine, path) = (&*MACHINE, scratch_file(name, bytes));
    let request = reading::Reading::default().take(|reading| {
        let mut host = host::Host::new(machine);
        host.read_slow(reading);
        host.read(reading);
        containers::read(machine, reading);
    });
    assert!(remote_write::decode_v1(&request).unwrap().rejections.is_empty());
    process_tree::ProcessTree::new(&machine.path("proc"), 1).sample(Timestamp::UNIX_EPOCH);
    std::fs::remove_file(path).unwrap();
}
