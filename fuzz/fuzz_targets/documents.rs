//! Files that people write: scrape configurations, rules and their tests, destinations, and dashboards.
#![no_main]

#[path = "../../crates/loopscope/src/text_file.rs"]
mod text_file;

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use loopscope_alerts::{RuleFile, RuleSources, run_tests};
use loopscope_collect::document::{Document, Field};
use loopscope_fuzz::{scratch, scratch_file};

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b'p' => read_yaml(body, |path| {
            let _ = loopscope_collect::Plan::load(&[], Some(path));
            let _ = RuleSources { prometheus: Some(path.to_owned()), ..RuleSources::default() }.load();
        }),
        b'r' => read_yaml(body, |path| _ = RuleFile::read(path)),
        b't' => read_yaml(body, |path| _ = run_tests(path, |_| false)),
        b'f' => read_yaml(body, |path| _ = loopscope_forward::Plan::load(path, scratch().to_owned())),
        b'd' => import_dashboard(body),
        b'e' => assert!(!text_file::read(&scratch_file("settings", body)).unwrap_or_default().contains('\r')),
        _ => {}
    }
});

/// A document may name other files to read. One that names any outside the scratch folder goes no further than YAML.
fn read_yaml(body: &[u8], read: impl FnOnce(&Path)) {
    let path = scratch_file("input.yml", body);
    if Document::read_several(&path).is_ok_and(|document| !document.roots().any(|root| leads_outside(&root))) {
        read(&path);
    }
}

fn leads_outside(field: &Field) -> bool {
    field.text().is_ok_and(|text| text.starts_with('/') || text.contains(".."))
        || field.entries().is_ok_and(|entries| entries.iter().any(|(_, value)| leads_outside(value)))
        || field.list(|item| Ok(leads_outside(item))).is_ok_and(|items| items.contains(&true))
}

/// What was imported can be saved, and read again.
fn import_dashboard(json: &[u8]) {
    let Ok(import) = loopscope_dashboards::import(json) else { return };
    let saved = serde_json::to_vec(&import.dashboard).unwrap();
    assert_eq!(loopscope_dashboards::read(&saved).unwrap(), import.dashboard);
}
