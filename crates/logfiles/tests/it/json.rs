//! The Trainer's state, JSON Lines and console logs.

use loopscope_logfiles::{Options, Unreadable};
use serde_json::json;

use crate::{read, shown, try_read};

pub const TRAINER_STATE: &str = r#"{
  "global_step": 30,
  "log_history": [
    {"loss": 0.5, "grad_norm": NaN, "step": 10},
    {"loss": 0.25, "grad_norm": Infinity, "step": 20},
    {"eval_loss": 1, "step": 20}
  ],
  "stateful_callbacks": {"TrainerControl": {"step": 5, "args": {}}}
}"#;
pub const CONSOLE: &str = "Loading, step, by step\n\u{1b}[36m(main pid=7)\u{1b}[0m step:1 - a:0.5 - b:np.float64(2.0)\r\nProgress: 1%\rstep:2 - a:0.25 - b:3\n";
pub const RLLIB: &str = r#"{"training_iteration": 1, "timestamp": 1700000000, "env_runners": {"episode_return_mean": NaN, "hist": [1]}, "trial_id": "00000", "config": {"model": {"lstm": false}}}
{"training_iteration": 2, "timestamp": 1700000009, "env_runners": {"episode_return_mean": 21.5}, "config": {"model": {"lstm": false}}}
"#;

#[test]
fn a_trainers_history_is_read_whole_damaged_or_cut() {
    let whole = read(TRAINER_STATE);
    assert_eq!(shown(&whole), ["10 loss=0.5 grad_norm=NaN", "20 loss=0.25 grad_norm=inf", "20 eval_loss=1"]);
    assert_eq!(shown(&read(TRAINER_STATE.replace(['\n', ' '], ""))), shown(&whole));

    let damaged = read(TRAINER_STATE.replace("0.25", "0.\0\0"));
    assert_eq!(damaged.rows[1], whole.rows[2]);
    assert_eq!(damaged.notes.warnings, ["the entry at line 5 is damaged, and was left out"]);

    let cut = read(&TRAINER_STATE[..TRAINER_STATE.find("eval_loss").unwrap()]);
    assert_eq!((cut.rows.len(), cut.notes.warnings), (2, vec!["line 6 is cut short; reading stopped there".into()]));
}

#[test]
fn rllibs_results_have_nested_names_and_a_configuration() {
    let out = read(RLLIB);
    assert_eq!(shown(&out), ["1 env_runners/episode_return_mean=NaN", "2 env_runners/episode_return_mean=21.5"]);
    assert_eq!((out.rows[1].1.time, json!(out.config)), (Some(1_700_000_009.0), json!({"model.lstm": false})));
}

#[test]
fn objects_may_be_lines_or_an_array() {
    for text in [
        "{\"step\": 1, \"data\": {\"a/b\": 2}}\n\n{\"step\": 2, \"data\": {\"a/b\": \"NaN\"}}",
        "[\n  {\"_step\": 1,\n   \"a\": {\"b\": 2}},\n  {\"_step\": 2, \"a/b\": NaN, \"c\": null}\n]\n",
    ] {
        let out = read(text);
        assert_eq!((shown(&out), out.notes), (vec!["1 a/b=2".into(), "2 a/b=NaN".into()], Default::default()));
    }
}

#[test]
fn remarks_around_json_change_nothing() {
    for text in [TRAINER_STATE, RLLIB] {
        let (out, clean) = (read(format!("```json\n// exported on Monday\n{text}\n```\n")), read(text));
        assert_eq!((shown(&out), out.notes), (shown(&clean), clean.notes));
    }
}

#[test]
fn a_quoted_number_is_a_value_unless_it_looks_like_an_id() {
    let out = read(r#"{"step": "1", "a": "1200", "b": "0", "c": "1e-3", "trial": "00007", "hash": "12e45"}"#);
    assert_eq!(shown(&out), ["1 a=1200 b=0 c=0.001"]);
}

#[test]
fn torn_lines_are_named() {
    let out = read(
        "{\"step\": 1, \"a\": 1}\n{\"step\": 2, \"a\":\n{\"step\": 3, \"a\": 3}\n{\"step\": 4, \"a\": 4}\n{\"step\": 5, \"a\": 5",
    );
    assert_eq!(shown(&out), ["1 a=1", "3 a=3", "4 a=4"]);
    assert_eq!(
        out.notes.warnings,
        ["line 2 is not a JSON object, and was left out", "line 5 is cut short; reading stopped there"]
    );
}

#[test]
fn a_console_log_gives_its_whole_rows() {
    let expected = ["1 a=0.5 b=2", "2 a=0.25 b=3"];
    assert_eq!(shown(&read(CONSOLE.trim_end())), expected);
    let cut = read(format!("{CONSOLE}step:3 - a:0.1"));
    assert_eq!((shown(&cut), cut.notes.warnings.len()), (expected.map(String::from).to_vec(), 1));
}

#[test]
fn other_files_are_told_from_logs() {
    let words: Vec<String> = (0..2000).map(|id| format!("\"w{id}\": {id}")).collect();
    let vocabulary = format!("{{\"step\": 7, {}}}", words.join(", "));
    for text in [vocabulary.as_str(), "{\n  \"hidden_size\": 768\n}\n", "Dear reader,\nwelcome.\n", "PK\u{3}\u{4}\0\0"]
    {
        assert!(matches!(try_read(text.as_bytes(), Options::default()), Err(Unreadable::NotALog)), "{text:.40}");
    }
    let stepless = try_read(b"{\"n\": 1}\n{\"n\": 2}\n", Options::default());
    assert_eq!(stepless.unwrap_err().to_string(), "no step column among `n`; name one with --step-column");
}

#[test]
fn only_the_first_object_makes_a_trainers_state() {
    let lines = "{\"step\": 1, \"loss\": 0.5}\n{\"step\": 2, \"loss\": 0.25, \"log_history\": []}\n";
    assert_eq!(shown(&read(lines)), ["1 loss=0.5", "2 loss=0.25"]);
    let damaged = "{\n0\"log_history\": [\n{\"step\": 1, \"loss\": 0.5}\n]}\n";
    assert_eq!(shown(&read(damaged)), ["1 loss=0.5"]);
}

#[test]
fn damage_after_a_short_first_line_does_not_make_a_file_binary() {
    assert_eq!(shown(&read("{\"a\": 1}\n\0\0\0\n{\"step\": 2, \"loss\": 0.5}\n")), ["2 loss=0.5"]);
}
