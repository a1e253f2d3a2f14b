//! Splits a dump into statements, with `sqlparser`'s tokenizer for MySQL.
//!
//! Its parser is not used: it would refuse a whole dump for any statement that it does not know, in
//! whatever table. The text is tokenized a piece at a time, since tokens take far more memory.

use encoding_rs::{Encoding, UTF_8};
use sqlparser::dialect::MySqlDialect;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

/// Stands for bytes that are not UTF-8, which the blobs of other tables may hold. Unicode keeps this
/// character for such uses.
pub const NOT_UTF8: char = '\u{fdd0}';

const PIECE_BYTES: usize = 256 << 10;
/// Has room for the largest config, written in hex.
const PIECE_BYTES_MAX: usize = 32 << 20;

/// It never quotes a value, which could be a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line} of the dump: {problem}")]
pub struct BadLine {
    line: u64,
    problem: String,
}

impl BadLine {
    pub fn new(line: u64, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }
}

/// A token other than space or a comment. A string still has its escapes.
pub struct Lexeme {
    pub token: Token,
    pub line: u64,
}

impl Lexeme {
    /// A keyword or a name, with or without backticks.
    pub fn name(&self) -> Option<&str> {
        if let Token::Word(word) = &self.token { Some(word.value.as_str()) } else { None }
    }

    /// Whether it is one of these keywords.
    pub fn is(&self, keywords: &[&str]) -> bool {
        let Token::Word(word) = &self.token else { return false };
        word.quote_style.is_none() && keywords.iter().any(|it| it.eq_ignore_ascii_case(&word.value))
    }
}

/// PowerShell saves the output of mysqldump as UTF-16.
pub fn decode(bytes: Vec<u8>) -> String {
    if let Some((encoding, bom)) = Encoding::for_bom(&bytes).filter(|it| it.0 != UTF_8) {
        return encoding.decode_without_bom_handling(&bytes[bom..]).0.into_owned();
    }
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().first().map(|_| NOT_UTF8));
        }
        text
    })
}

/// The text of a conditional comment counts, as it does for MySQL.
pub fn each_statement(
    text: &str,
    mut visit: impl FnMut(&[Lexeme]) -> Result<(), BadLine>,
) -> Result<(), BadLine> {
    let (mut rest, mut lines_before, mut skipped_line) = (text, 0, 0);
    let mut statement: Vec<Lexeme> = Vec::new();
    while !rest.is_empty() {
        let (length, tokens) = next_piece(rest, lines_before)?;
        for TokenWithSpan { mut token, span } in tokens {
            let line = lines_before + span.start.line;
            // Files that were joined have several byte order marks.
            if let Token::Word(word) = &mut token {
                word.value.retain(|c| c != '\u{feff}');
            }
            match token {
                _ if line == skipped_line => {}
                Token::Whitespace(_) => {}
                Token::Word(ref word) if word.value.is_empty() => {}
                // MySQL's client takes such a line for a comment, or for a command to itself.
                Token::Minus | Token::Backslash if statement.is_empty() => skipped_line = line,
                Token::SemiColon if is_whole(&statement) => {
                    visit(&statement)?;
                    statement.clear();
                }
                _ => statement.push(Lexeme { token, line }),
            }
        }
        let (piece, after) = rest.split_at(length);
        lines_before += piece.matches('\n').count() as u64;
        rest = after;
    }
    match statement.first() {
        Some(first) => Err(BadLine::new(
            first.line,
            "this statement has no ; at its end, so the file is cut off, or is no MySQL dump",
        )),
        None => Ok(()),
    }
}

/// All from `DELIMITER` to the next `DELIMITER ;` is one statement, so that no part of a stored routine
/// passes for data.
fn is_whole(statement: &[Lexeme]) -> bool {
    match statement {
        [first, rest @ ..] if first.is(&["DELIMITER"]) => {
            rest.last().is_some_and(|last| last.is(&["DELIMITER"]))
        }
        _ => true,
    }
}

/// Its length and its tokens. A piece that ends inside a string is tried again at twice the length.
fn next_piece(text: &str, lines_before: u64) -> Result<(usize, Vec<TokenWithSpan>), BadLine> {
    let (dialect, mut least, mut line) = (MySqlDialect {}, PIECE_BYTES, lines_before + 1);
    loop {
        let length = piece_length(text.as_bytes(), least);
        if length > PIECE_BYTES_MAX {
            let mebibytes = PIECE_BYTES_MAX >> 20;
            let problem = format!("a statement here or soon after does not end in {mebibytes} MiB");
            return Err(BadLine::new(line, problem));
        }
        // The tokenizer's own unescaping differs from MySQL's.
        let mut tokenizer = Tokenizer::new(&dialect, &text[..length]).with_unescape(false);
        let error = match tokenizer.tokenize_with_location() {
            Ok(tokens) => return Ok((length, tokens)),
            Err(error) => error,
        };
        (least, line) = (2 * length, lines_before + error.location.line);
        if length == text.len() {
            let problem = format!("{}, so the file is cut off, or is no MySQL dump", error.message);
            return Err(BadLine::new(line, problem));
        }
    }
}

/// Up to the first line that ends in a semicolon after `least` bytes.
fn piece_length(text: &[u8], least: usize) -> usize {
    let is_end = |&at: &usize| text[..at].ends_with(b";\n") || text[..at].ends_with(b";\r\n");
    (least..text.len()).find(is_end).unwrap_or(text.len())
}
