//! One row of a table, and the literals that it is written in.

use std::rc::Rc;

use sqlparser::tokenizer::Token;

use super::statements::{BadLine, Lexeme, NOT_UTF8};

const INTRODUCERS: [&str; 4] = ["_binary", "_utf8", "_utf8mb3", "_utf8mb4"];

enum Cell {
    Null,
    Text(String),
    /// Why not. That matters only in a column that is carried.
    Unreadable(&'static str),
}

const EXPRESSION: Cell = Cell::Unreadable(
    "is an expression, and nothing in a dump is executed; load it into MySQL, and dump that",
);
const BINARY: Cell =
    Cell::Unreadable("is not UTF-8; dump it again with --default-character-set=utf8mb4");

pub struct Row {
    pub line: u64,
    /// In lower case.
    columns: Rc<[String]>,
    cells: Vec<Cell>,
}

impl Row {
    pub fn new(line: u64, columns: Rc<[String]>, values: &[&[Lexeme]]) -> Self {
        Self { line, columns, cells: values.iter().map(|it| cell(it)).collect() }
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|it| it == column)
    }

    /// Empty if it is NULL, or the row has no such column.
    pub fn text(&self, column: &str) -> Result<&str, BadLine> {
        let position = self.columns.iter().position(|it| it == column);
        match position.and_then(|at| self.cells.get(at)) {
            None | Some(Cell::Null) => Ok(""),
            Some(Cell::Text(text)) => Ok(text.as_str()),
            Some(Cell::Unreadable(why)) => {
                Err(BadLine::new(self.line, format!("the value of {column} {why}")))
            }
        }
    }
}

fn cell(value: &[Lexeme]) -> Cell {
    let literal = match value {
        [literal] => literal,
        [introducer, literal] if introducer.is(&INTRODUCERS) => literal,
        _ => return EXPRESSION,
    };
    let text = match &literal.token {
        Token::SingleQuotedString(raw) | Token::NationalStringLiteral(raw) => unescape(raw, '\''),
        Token::DoubleQuotedString(raw) => unescape(raw, '"'),
        Token::HexStringLiteral(digits) => {
            let text = hex::decode(digits).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            return text.map_or(BINARY, Cell::Text);
        }
        Token::Number(digits, _) => digits.clone(),
        // A boolean, as in b'1'.
        Token::SingleQuotedByteStringLiteral(bit) if bit.len() == 1 => bit.clone(),
        _ if literal.is(&["TRUE"]) => "1".into(),
        _ if literal.is(&["FALSE"]) => "0".into(),
        _ if literal.is(&["NULL", "DEFAULT"]) => return Cell::Null,
        _ => return EXPRESSION,
    };
    if text.contains(NOT_UTF8) { BINARY } else { Cell::Text(text) }
}

/// As MySQL does it.
fn unescape(raw: &str, quote: char) -> String {
    let (mut text, mut chars) = (String::with_capacity(raw.len()), raw.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('0') => text.push('\0'),
                Some('b') => text.push('\u{8}'),
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some('Z') => text.push('\u{1a}'),
                Some(wildcard @ ('%' | '_')) => text.extend(['\\', wildcard]),
                other => text.extend(other),
            },
            // It is doubled.
            _ if c == quote => text.extend(chars.next()),
            _ => text.push(c),
        }
    }
    text
}
