//! What a log says about one step, and how that is sent.

/// The values that were logged together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    pub step: i64,
    /// Seconds since 1970, if the log says.
    pub time: Option<f64>,
    pub values: Vec<(String, f64)>,
    pub rank: Option<String>,
    /// A new attempt begins at this step.
    pub resume: bool,
}

impl Row {
    /// Appends the row as one line for `POST /api/v1/runs/{id}/steps`.
    pub fn write_line(&self, writer: &str, seq: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"step\":");
        out.extend_from_slice(itoa::Buffer::new().format(self.step).as_bytes());
        if let Some(time) = self.time {
            out.extend_from_slice(b",\"time\":");
            write_number(time, out);
        }
        out.extend_from_slice(b",\"values\":{");
        for (index, (name, value)) in self.values.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write_string(name, out);
            out.push(b':');
            write_number(*value, out);
        }
        out.push(b'}');
        if let Some(rank) = &self.rank {
            out.extend_from_slice(b",\"labels\":{\"rank\":");
            write_string(rank, out);
            out.push(b'}');
        }
        if self.resume {
            out.extend_from_slice(b",\"resume\":true");
        }
        out.extend_from_slice(b",\"writer\":");
        write_string(writer, out);
        out.extend_from_slice(b",\"seq\":");
        out.extend_from_slice(itoa::Buffer::new().format(seq).as_bytes());
        out.extend_from_slice(b"}\n");
    }
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a Vec takes any write");
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let text = match number {
        f64::INFINITY => "\"+Inf\"",
        f64::NEG_INFINITY => "\"-Inf\"",
        _ if number.is_nan() => "\"NaN\"",
        _ => buffer.format_finite(number),
    };
    out.extend_from_slice(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_strict_json() {
        let values = vec![("a\"b".to_owned(), 0.1), ("n".to_owned(), f64::NAN), ("i".to_owned(), f64::NEG_INFINITY)];
        let row = Row { step: 7, time: Some(1.5), values, rank: Some("3".to_owned()), resume: true };
        let mut line = Vec::new();
        row.write_line("w", 2, &mut line);
        let expected = r#"{"step":7,"time":1.5,"values":{"a\"b":0.1,"n":"NaN","i":"-Inf"},"labels":{"rank":"3"},"resume":true,"writer":"w","seq":2}"#;
        assert_eq!(String::from_utf8(line).unwrap(), format!("{expected}\n"));
    }
}
