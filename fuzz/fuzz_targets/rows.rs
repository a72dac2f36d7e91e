//! Loopscope's own formats: step rows and columns, observations, predictions and features.
#![no_main]

use libfuzzer_sys::fuzz_target;
use loopscope_formats::{features, observations, predictions, steps};
use loopscope_fuzz::{NOW, check_batch};

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    check_batch(match parser {
        b's' => steps::decode("run", body, NOW),
        b'c' => steps::columns::decode("run", body, NOW),
        b'o' => observations::decode(body, 1, NOW),
        b'p' => predictions::decode("model", body, 1, NOW),
        b'f' => features::decode("model", body, 1, NOW),
        _ => return,
    });
});
