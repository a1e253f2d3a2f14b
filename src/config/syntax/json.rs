//! JSON with comments, as Spring Cloud Alibaba reads it.

use jsonc_parser::errors::ParseError;
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions};
use serde::de::IgnoredAny;

use super::stop::Stop;

pub fn check(text: &str) -> Result<(), Stop> {
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    jsonc_parser::parse_to_serde_value::<IgnoredAny>(text, &options).map_err(|it| stop(&it))?;
    check_characters(text)
}

/// The parser has no option against these.
fn check_characters(text: &str) -> Result<(), Stop> {
    let refuse = |from: usize, to: usize, is_wrong: fn(char) -> bool, problem: &str| {
        let found = text[from..to].char_indices().find(|&(_, c)| is_wrong(c));
        found.map_or(Ok(()), |(at, c)| Err((from + at, format!("U+{:04X} {problem}", c as u32))))
    };
    let (mut scanner, mut end, mut has_value) =
        (Scanner::new(text, &ScannerOptions::default()), 0, false);
    loop {
        let token = scanner.scan().map_err(|it| stop(&it))?;
        let start = if token.is_some() { scanner.token_start() } else { text.len() };
        refuse(end, start, |c| !" \t\r\n".contains(c), "is not a space to JSON")?;
        end = scanner.token_end();
        match token {
            None if has_value => return Ok(()),
            None => return Err((start, "there is no value".into())),
            Some(Token::CommentLine(_) | Token::CommentBlock(_)) => continue,
            Some(_) => refuse(start, end, |c| c < ' ', "must be escaped in a string")?,
        }
        has_value = true;
    }
}

fn stop(error: &ParseError) -> Stop {
    (error.range().start, error.kind().to_string())
}
