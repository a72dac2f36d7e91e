//! Floats as Prometheus spells them.

use std::io::Write;

/// The shortest text that reads back as the same float: `3`, `0.25`, `1e-07`, `1e+21`, `NaN`, `+Inf`.
pub fn format_float(value: f64) -> String {
    let mut text = Vec::new();
    write_float(&mut text, value);
    String::from_utf8_lossy(&text).into_owned()
}

/// The same with no exponent, however long that makes it.
pub(crate) fn format_decimal(value: f64) -> String {
    if value.is_finite() { value.to_string() } else { format_float(value) }
}

/// Appends what [`format_float`] returns.
pub fn write_float(out: &mut Vec<u8>, value: f64) {
    let (whole, size) = (value as i64, value.abs());
    // Comparing bits keeps -0 out of this path.
    if size < 1e15 && (whole as f64).to_bits() == value.to_bits() {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else if (1e-4..1e15).contains(&size) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else if value.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if value.is_infinite() {
        out.extend_from_slice(if value > 0.0 { b"+Inf" } else { b"-Inf" });
    } else if size == 0.0 || (1e-6..1e21).contains(&size) {
        // Writing to a vector cannot fail.
        let _ = write!(out, "{value}");
    } else {
        let text = format!("{value:e}");
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
        let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |exponent| ('-', exponent));
        let _ = write!(out, "{digits}e{sign}{exponent:0>2}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_spelled_as_prometheus_spells_them() {
        for text in [
            "0",
            "-0",
            "3",
            "-42",
            "0.25",
            "0.30000000000000004",
            "0.0001",
            "0.000012",
            "0.000001",
            "9.5e-07",
            "5e-324",
            "999999999999999",
            "1000000000000000",
            "123456789012345680000",
            "1e+21",
            "-1.5e+300",
            "NaN",
            "+Inf",
            "-Inf",
        ] {
            assert_eq!(format_float(text.parse().unwrap()), text);
        }
        assert_eq!(format_decimal(1e-7), "0.0000001");
    }
}
