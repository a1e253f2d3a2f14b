//! TOML. Its parser builds the whole document, at about a kilobyte for each table, so it is measured first.

use toml_parser::Source;
use toml_parser::lexer::TokenKind::{Comma, Dot, Equals, LeftCurlyBracket, LeftSquareBracket};

use super::stop::Stop;
use crate::model::limits::{TOML_ITEMS_MAX, TOML_TOKENS_MAX};

pub fn check(text: &str) -> Result<(), Stop> {
    let mut items = Source::new(text).lex().filter(|token| {
        matches!(token.kind(), Comma | Dot | Equals | LeftCurlyBracket | LeftSquareBracket)
    });
    if let Some(token) = items.nth(TOML_ITEMS_MAX) {
        let problem = format!("more than {TOML_ITEMS_MAX} keys and values cannot be checked");
        return Err((token.span().start(), problem));
    }
    if let Some(token) = Source::new(text).lex().nth(TOML_TOKENS_MAX) {
        let problem =
            format!("more than {TOML_TOKENS_MAX} words, signs and line ends cannot be checked");
        return Err((token.span().start(), problem));
    }
    let parsed = toml::de::DeTable::parse(text);
    parsed
        .map(drop)
        .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().into()))
}
